-- Returns a timestamp for each of some jobs of this total size, or nothing if the queue has no space for them.
local size, limit, jobs = tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
if (tonumber(call('HGET', own_prefix .. 'backlog', 'bytes')) or 0) + size > limit then
  if jobs_in('rq:queue:', 'LLEN') + jobs_in('rq:wip:', 'ZCARD') > 0 then return false end
  call('DEL', own_prefix .. 'backlog')
end
local timestamps = {}
for job = 1, jobs do timestamps[job] = next_timestamp() end
return timestamps
