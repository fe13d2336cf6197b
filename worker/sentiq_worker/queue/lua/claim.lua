-- Moves jobs from the lanes, in the order given, to RQ's started registry. No job is ever in neither.
-- Returns {'empty' | 'more' | 'alone', their weight, id, lane, timestamp, id, lane, timestamp, ...}.
local worker, execution, lease = ARGV[3], ARGV[4], string.format('%d', now + tonumber(ARGV[5]))
local max_weight, max_jobs, max_bytes, may_be_alone = tonumber(ARGV[6]), tonumber(ARGV[7]), tonumber(ARGV[8]), ARGV[9] == '1'
local ROW_WEIGHT = 350 -- a short review costs more than its bytes
local clock_went_back = last_timestamp() > now_us + 1e6
local claimed, seen = {'empty', 0}, 0
if call('EXISTS', 'rq:suspended') == 1 then return claimed end

local function inspect(id)
  if not is_job(id) then return {weight = 0, problem = "The job's data is gone from Redis. Send its reviews again."} end
  local fields = call('HMGET', 'rq:job:' .. id, 'status', 'retries_left', 'enqueued_us',
    'success_callback_name', 'failure_callback_name', 'stopped_callback_name', 'webhooks', 'reviews', 'bytes', 'started_at')
  local job = {size = call('HSTRLEN', 'rq:job:' .. id, 'data'), timestamp = valid_timestamp(fields[3])}
  job.weight = job.size + ROW_WEIGHT * (tonumber(positive_integer(fields[8], 6) or 1))
  job.repeated = fields[1] == 'started' or (fields[1] == 'finished' and job.size == 0)
  job.retries = math.max(0, math.min(math.floor(tonumber(fields[2]) or RETRIES), RETRIES))
  job.retried = job.retries < RETRIES
  -- After Redis's clock has gone back, its TIME is behind our timestamps, and other producers' jobs would always lose.
  if clock_went_back and not fields[9] and not fields[10] then job.timestamp = nil end
  for field = 4, 7 do
    if fields[field] and fields[field] ~= '' then job.problem = 'The job names a callback or webhook. Send it without.' end
  end
  if job.size > max_bytes then
    job.problem = string.format('The job is over %d MB. Send its reviews in smaller jobs.', max_bytes / 2 ^ 20)
  end
  return job
end

for place = 10, #ARGV do
  local lane = ARGV[place]
  local id = call('LINDEX', 'rq:queue:' .. lane, '0')
  while id do
    local job, key = inspect(id), 'rq:job:' .. id
    local alone = job.retried or lane == lanes[3]
    seen = seen + 1
    if seen > max_jobs or (alone and not may_be_alone) or (#claimed > 2 and (alone or claimed[2] + job.weight > max_weight)) then
      claimed[1] = 'more'
      return claimed
    end
    -- A script whose first write frees memory may go on writing at maxmemory.
    call('LPOP', 'rq:queue:' .. lane)
    if job.problem then
      if not is_job(id) then call('DEL', key) end
      fail(id, lane, job.problem)
    elseif not job.repeated then
      local timestamp = job.timestamp or next_timestamp()
      call('HSET', key, 'status', 'started', 'origin', lane, 'worker_name', worker, 'started_at', iso_time,
        'enqueued_us', timestamp)
      -- If this worker dies, RQ's own clean-up may find the job first. It must then queue it again, and never expire it.
      call('HSET', key, 'retries_left', string.format('%d', job.retries), 'failure_ttl', '-1')
      call('HDEL', key, 'ttl', 'retry_intervals')
      call('PERSIST', key)
      call('ZADD', 'rq:wip:' .. lane, lease, id .. ':' .. execution)
      claimed[#claimed + 1], claimed[#claimed + 2], claimed[#claimed + 3] = id, lane, timestamp
      claimed[2] = claimed[2] + job.weight
      if alone then
        claimed[1] = 'alone'
        return claimed
      end
    end
    id = call('LINDEX', 'rq:queue:' .. lane, '0')
  end
end
return claimed
