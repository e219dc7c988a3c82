-- For wrk: posts one request again and again, and counts replies that are unlike the sample.
-- Arguments: the request's file, a text that replies hold, their size, and when to stop early.
local threads = {}

function setup(thread)
    table.insert(threads, thread)
end

function init(args)
    local bytes = assert(io.open(args[1], "rb")):read("*a")
    wrk.request = function() return bytes end
    wrk.format = wrk.request
    marker, size, left, wrong = args[2], tonumber(args[3]), tonumber(args[4]), 0
end

function response(status, _, body)
    if status ~= 200 or math.abs(#body - size) > size / 50 or not body:find(marker, 1, true) then
        wrong = wrong + 1
    end
    left = left - 1
    if left == 0 then wrk.thread:stop() end
end

function done(summary, latency)
    local errors = summary.errors
    local failed = errors.connect + errors.read + errors.write + errors.timeout
    print(summary.requests, failed + threads[1]:get("wrong"), latency:percentile(50), latency.max)
end
