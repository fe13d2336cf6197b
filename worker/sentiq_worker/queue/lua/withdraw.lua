-- Removes those of these jobs that are waiting or have failed. It is for jobs whose only purpose was their reply.
for place = 3, #ARGV do
  local id = ARGV[place]
  local lane = call('HGET', 'rq:job:' .. id, 'origin')
  if lane and call('LREM', 'rq:queue:' .. lane, '1', id) == 1 then
    count_backlog(id, '-')
    call('DEL', 'rq:job:' .. id)
  elseif lane and call('ZREM', 'rq:failed:' .. lane, id) == 1 then
    call('DEL', 'rq:job:' .. id)
  end
end
