-- Pipelines as many requests as its argument says, and ends with a line for network.py.
init = function(args)
  local depth = tonumber(args[1])
  if depth > 1 then
    local batch = string.rep(wrk.format(), depth)
    request = function() return batch end
  end
end

done = function(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration, latency:percentile(99), e.connect + e.read + e.write + e.status)
end
