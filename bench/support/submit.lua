-- For wrk -t1: POSTs the body in its second argument. Wherever the request holds ten #, it gets a serial number
-- of ten digits, from the billion that starts at the first argument.

local first, parts
local offset = 0

function init(args)
  first, parts = tonumber(args[1]), {}
  local mark = string.rep("#", 10)
  for part in (wrk.format("POST", nil, nil, args[2]) .. mark):gmatch("(.-)" .. mark) do
    table.insert(parts, part)
  end
end

function request()
  -- The step shares no factor with a billion, so numbers never repeat, and they scatter as real keys do.
  offset = (offset + 618033989) % 1e9
  return table.concat(parts, tostring(first + offset))
end

dofile("../../tests/support/wrk_counts.lua")  -- wrk runs in this folder.
