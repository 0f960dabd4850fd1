-- For wrk -t1: mostly small echo jobs, among them each other kind of job that takes memory, descriptors or space.

local function submission(body, headers, query)
  return wrk.format("POST", "/v1/jobs" .. (query or ""), headers, body)
end

local small, rare
local count = 0

function init()
  small = submission('{"handler":"echo","payload":{"text":"a small job"}}')
  rare = {
    submission('{"handler":"echo","payload":"' .. string.rep("x", 20000) .. '"}'),
    submission('{"handler":"echo"}', nil, "?wait=10s"),
    submission('{"handler":"cat","payload":1}'),
    submission('{"handler":"failing"}'),
    submission('{"handler":"sleep","payload":{"ms":1000},"timeout":"1ms"}'),
    wrk.format("GET", "/v1/jobs?limit=10"),
  }
end

function request()
  count = count + 1
  if count % 200 == 0 then return rare[count / 200 % #rare + 1] end
  if count % 50 == 0 then return submission('{"handler":"echo"}', {["Idempotency-Key"] = tostring(count)}) end
  return small
end

dofile("../support/wrk_counts.lua")  -- wrk runs in this folder.
