-- For wrk's scripts: ends the report with one line of JSON, which counts the replies and the errors.

function done(summary)
  local errors = summary.errors
  print(string.format('{"replies":%d,"errors":%d}', summary.requests,
                      errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
