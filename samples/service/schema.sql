CREATE TABLE products (id integer PRIMARY KEY, name text NOT NULL, cents integer NOT NULL);
INSERT INTO products VALUES (1, 'Table loom', 48900), (2, 'Boat shuttle', 3450), (3, 'Wire heddles, 100', 1275);
