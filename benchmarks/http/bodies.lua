-- For wrk: posts the lines of a file in turn, and ends with one line of figures.
local requests, sent = {}, 0

function init(args)
  for body in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format('POST', nil, {['Content-Type'] = 'application/json'}, body)
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

function done(summary, latency)
  local errors = 0
  for _, count in pairs(summary.errors) do errors = errors + count end
  print(summary.requests, errors, summary.duration, latency:percentile(99))
end
