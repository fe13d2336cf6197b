-- Queues jobs whose data is in place. A repeat, after a lost reply, does not queue them again.
-- Returns a checkpoint.
local lane = ARGV[3]
for place = 4, #ARGV, 5 do
  local id, timestamp, bytes, reviews, dataset = unpack(ARGV, place, place + 4)
  local job = 'rq:job:' .. id
  if call('HEXISTS', job, 'status') == 0 then
    call('HSET', job, 'enqueued_us', timestamp, 'bytes', bytes, 'reviews', reviews, 'description', reviews .. ' reviews',
      'created_at', iso_time, 'enqueued_at', iso_time, 'retries_left', tostring(RETRIES), 'failure_ttl', '-1',
      'dataset', dataset)
    count_backlog(id, '')
    enqueue(id, lane, 'RPUSH')
  end
end
return checkpoint(ARGV[4])
