// The scheduler suite on kotlinx.coroutines; scheduler_suite.hpp describes the rows and harness.hpp the protocol.
// A suspending function that returns at once is a plain call, so there is no task to await.
// The fork-join rows are left out: each takes about ten seconds, and cannot be the best.

import kotlin.time.DurationUnit
import kotlin.time.TimeSource
import kotlin.time.measureTime
import kotlinx.coroutines.*
import kotlinx.coroutines.channels.Channel
import kotlinx.coroutines.flow.*

const val MILLION = 1_000_000L
const val NEVER_MS = 3_600_000L

fun sumBelow(n: Long) = n * (n - 1) / 2

fun seconds(expected: Long, work: suspend () -> Long) =
    measureTime { check(runBlocking { work() } == expected) { "wrong result" } }.toDouble(DurationUnit.SECONDS)

// The JIT compiler needs a longer warm-up than the other contestants get.
fun nsPerOperation(expected: (Long) -> Long = ::sumBelow, work: suspend (Long) -> Long): Double {
    var n = 1000L
    fun time() = seconds(expected(n)) { work(n) }
    val start = TimeSource.Monotonic.markNow()
    while (start.elapsedNow().inWholeMilliseconds < 700) {
        if (time() < 0.04) n *= 2
    }
    return time() * 1e9 / n
}

fun milliseconds(expected: Long, work: suspend () -> Long): Double {
    val first = seconds(expected, work)
    return 1e3 * if (first > 1) first else seconds(expected, work)
}

// Live objects: the resident size of a JVM says more about its collector's settings than about its tasks.
fun liveBytes(): Long {
    System.gc()
    return Runtime.getRuntime().run { totalMemory() - freeMemory() }
}

suspend fun launchAll(n: Long, batch: Long): Long {
    var sum = 0L
    for (first in 0 until n step batch) {
        coroutineScope { for (i in first until first + batch) launch { sum += i } }
    }
    return sum
}

// Runs `tasks` tasks, which share out the numbers below `n` and call `operation` for each.
suspend inline fun shareOut(n: Long, tasks: Long, crossinline operation: suspend () -> Unit): Long {
    var sum = 0L
    coroutineScope {
        for (first in 0 until tasks) launch {
            for (i in first until n step tasks) {
                operation()
                sum += i
            }
        }
    }
    return sum
}

suspend fun channel(n: Long, capacity: Int, sender: CoroutineDispatcher? = null) = coroutineScope {
    val numbers = Channel<Long>(capacity)
    launch(sender ?: kotlin.coroutines.EmptyCoroutineContext) {
        for (i in 0 until n) numbers.send(i)
        numbers.close()
    }
    var sum = 0L
    for (i in numbers) sum += i
    sum
}

fun park(n: Long, allParked: () -> Unit) = seconds(n) {
    var unwound = 0L
    coroutineScope {
        for (i in 0 until n) launch(start = CoroutineStart.UNDISPATCHED) {
            try {
                delay(NEVER_MS)
            } finally {
                unwound++
            }
        }
        allParked()
        coroutineContext.cancelChildren()
    }
    unwound
}

fun parkedBytes(): Double {
    val tasks = 100_000L
    park(1) {}
    val before = liveBytes()
    var after = 0L
    park(tasks) { after = liveBytes() }
    return (after - before).toDouble() / tasks
}

fun cancelMillion(): Double {
    var start = TimeSource.Monotonic.markNow()
    for (tasks in listOf(MILLION / 10, MILLION)) park(tasks) { start = TimeSource.Monotonic.markNow() }
    return start.elapsedNow().toDouble(DurationUnit.MILLISECONDS)
}

suspend fun mapFilterSum(n: Long) =
    flow { for (i in 0 until n) emit(i) }.map { it * 3 }.filter { it % 2 == 0L }.fold(0L) { sum, i -> sum + i }

class Row(val name: String, val unit: String, val measure: () -> Double)

val pool get() = Dispatchers.Default

val rows = listOf(
    Row("launch_million", "ns") { milliseconds(sumBelow(MILLION)) { launchAll(MILLION, MILLION) } },
    Row("launch_batches", "ns") { nsPerOperation { launchAll(it, 100) } },
    Row("yield", "ns") { nsPerOperation { shareOut(it, 10) { yield() } } },
    Row("channel_1", "ns") { nsPerOperation { channel(it, 1) } },
    Row("channel_1024", "ns") { nsPerOperation { channel(it, 1024) } },
    Row("channel_threads", "ns") { nsPerOperation { channel(it, 1024, pool) } },
    Row("hop", "ns") { nsPerOperation { shareOut(it, 1) { withContext(pool) {} } } },
    Row("hop_1000", "ns") { nsPerOperation { shareOut(it, 1000) { withContext(pool) {} } } },
    Row("timeout", "ns") { nsPerOperation { shareOut(it, 1) { withTimeout(NEVER_MS) { yield() } } } },
    Row("parked_bytes", "B", ::parkedBytes),
    Row("cancel_million", "ms", ::cancelMillion),
    Row("flow_map_filter_sum", "ns") { nsPerOperation({ 6 * sumBelow(it / 2) }, ::mapFilterSum) },
)

fun main(arguments: Array<String>) {
    val wanted = arguments.firstOrNull()
    if (wanted == "--list") {
        rows.forEach { println("${it.name} ${it.unit}") }
    } else {
        println(requireNotNull(rows.find { it.name == wanted }) { "name a row: see --list" }.measure())
    }
}
