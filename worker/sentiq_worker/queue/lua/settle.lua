-- Ends a claim on some jobs. A job whose lease has passed to another worker is left to that one.
-- The number of replies is followed by each one's job, list and message, and then by each job's id and lane.
local outcome, reason, execution, first_job = ARGV[3], ARGV[4], ARGV[5], 7 + 3 * tonumber(ARGV[6])
local KEEP_SECONDS = 60

local replies = {}
for place = 7, first_job - 1, 3 do replies[ARGV[place]] = place end

local function reply(place)
  local list = own_prefix .. 'reply:' .. ARGV[place + 1]
  -- A key of the wrong type is its producer's mistake, and must not stop the other jobs.
  if type(redis.pcall('RPUSH', list, ARGV[place + 2])) == 'number' then call('EXPIRE', list, tostring(KEEP_SECONDS)) end
end

local function finish(id, lane)
  local job = 'rq:job:' .. id
  call('HSET', job, 'status', 'finished', 'ended_at', iso_time, 'data', '')
  call('EXPIRE', job, tostring(KEEP_SECONDS))
  call('ZADD', 'rq:finished:' .. lane, string.format('%d', now + KEEP_SECONDS), id)
  count_backlog(id, '-')
end

local outcomes = {
  finish = finish,
  fail = fail,
  retry = retry_or_fail,
  release = function(id, lane) enqueue(id, lane, 'LPUSH') end,
  repair = function(id) enqueue(id, lanes[3], 'RPUSH') end,
}

-- Backwards, so that jobs pushed to the front keep their order.
for place = #ARGV - 1, first_job, -2 do
  local id, lane = ARGV[place], ARGV[place + 1]
  if call('ZREM', 'rq:wip:' .. lane, id .. ':' .. execution) == 1 and is_job(id) then
    outcomes[outcome](id, lane, reason)
    if replies[id] then reply(replies[id]) end
  end
end
