openapi: 3.1.0
info:
  title: Weir
  version: "1"
  description: |
    Weir takes jobs, stores them, and runs them in a thread pool. When the pool is full it slows its callers.

    Every GET route also answers HEAD. An unknown or repeated query parameter is a 400. Every error is an
    RFC 9457 problem. Ignore the fields of a reply that you do not know.
servers:
  - url: http://127.0.0.1:8080
    description: The main listener.
  - url: http://127.0.0.1:9464
    description: The admin listener, which is never slowed and takes no submissions.
security:
  - token: []
  - {}
tags:
  - {name: jobs, description: "Submit, read and control jobs."}
  - {name: batches, description: "Many jobs in one request."}
  - {name: pools, description: "Read, resize and pause pools."}
  - {name: schedules, description: "Jobs that the config submits by the clock."}
  - {name: status, description: "Handlers, health and metrics."}

paths:
  /v1/jobs:
    post:
      operationId: submitJob
      tags: [jobs]
      summary: Submit a job
      description: |
        A 2xx means that the job is on disk. The body is read as JSON whatever its Content-Type. A saturated
        pool holds the reply back for up to its `max_hold`. The admin listener answers 405.
      parameters:
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Traceparent"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Submission"}
      responses:
        "200":
          description: The job has finished, in any final state.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
        "202":
          description: The job is stored and has not finished.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listJobs
      tags: [jobs]
      summary: List jobs, newest first
      description: A page ends early at 8 MiB, so only a null `next_cursor` marks the end.
      parameters:
        - $ref: "#/components/parameters/State"
        - $ref: "#/components/parameters/Handler"
        - $ref: "#/components/parameters/Pool"
        - $ref: "#/components/parameters/Batch"
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Since"
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - name: full
          in: query
          description: Whether to include `payload`, `result`, `depends_on` and `attempts`.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/JobPage"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/cancel:
    post:
      operationId: cancelJobs
      tags: [jobs]
      summary: Cancel the unfinished jobs that match a filter
      description: An empty filter is a 400.
      parameters:
        - $ref: "#/components/parameters/State"
        - $ref: "#/components/parameters/Handler"
        - $ref: "#/components/parameters/Pool"
        - $ref: "#/components/parameters/Batch"
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Since"
      responses:
        "200": {$ref: "#/components/responses/Count"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/retry:
    post:
      operationId: retryJobs
      tags: [jobs]
      summary: Retry the failed and cancelled jobs that match a filter
      description: An empty filter is a 400.
      parameters:
        - $ref: "#/components/parameters/State"
        - $ref: "#/components/parameters/Handler"
        - $ref: "#/components/parameters/Pool"
        - $ref: "#/components/parameters/Batch"
        - $ref: "#/components/parameters/Key"
        - $ref: "#/components/parameters/Since"
      responses:
        "200": {$ref: "#/components/responses/Count"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}:
    parameters:
      - $ref: "#/components/parameters/JobId"
    get:
      operationId: getJob
      tags: [jobs]
      summary: Read a job
      parameters:
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Prefer"
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: deleteJob
      tags: [jobs]
      summary: Delete a finished job
      responses:
        "204": {description: The job has gone.}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}/cancel:
    parameters:
      - $ref: "#/components/parameters/JobId"
    post:
      operationId: cancelJob
      tags: [jobs]
      summary: Cancel an unfinished job
      description: A running job stays `running`, with `cancel_requested`, until its work has ended.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}/retry:
    parameters:
      - $ref: "#/components/parameters/JobId"
    post:
      operationId: retryJob
      tags: [jobs]
      summary: Retry a failed or cancelled job
      description: The job keeps its id and its earlier attempts.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/Conflict"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}/stdout:
    parameters:
      - $ref: "#/components/parameters/JobId"
    get:
      operationId: getJobStdout
      tags: [jobs]
      summary: Read or follow one attempt's stdout
      parameters:
        - $ref: "#/components/parameters/Follow"
        - $ref: "#/components/parameters/Attempt"
      responses:
        "200": {$ref: "#/components/responses/Output"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/jobs/{id}/stderr:
    parameters:
      - $ref: "#/components/parameters/JobId"
    get:
      operationId: getJobStderr
      tags: [jobs]
      summary: Read or follow one attempt's stderr
      parameters:
        - $ref: "#/components/parameters/Follow"
        - $ref: "#/components/parameters/Attempt"
      responses:
        "200": {$ref: "#/components/responses/Output"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/batches:
    post:
      operationId: submitBatch
      tags: [batches]
      summary: Submit many jobs, all or none
      description: |
        The body is a JSON array or JSON Lines, whatever its Content-Type. An error names the entry by its
        index from 0, or by its line. The admin listener answers 405.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Traceparent"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: array
              minItems: 1
              items: {$ref: "#/components/schemas/Submission"}
          application/jsonl:
            schema: {type: string}
      responses:
        "202":
          description: Every job is stored.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AcceptedBatch"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "429": {$ref: "#/components/responses/TooManyRequests"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}
    get:
      operationId: listBatches
      tags: [batches]
      summary: List batches, newest first
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: One page.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/BatchPage"}
        default: {$ref: "#/components/responses/Error"}

  /v1/batches/{id}:
    parameters:
      - {name: id, in: path, required: true, description: The batch's id., schema: {type: string}}
    get:
      operationId: getBatch
      tags: [batches]
      summary: Read a batch's counts
      parameters:
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/Prefer"
      responses:
        "200":
          description: The batch as it now stands.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Batch"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/pools:
    get:
      operationId: listPools
      tags: [pools]
      summary: List the pools
      responses:
        "200":
          description: Every pool.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PoolList"}
        default: {$ref: "#/components/responses/Error"}

  /v1/pools/{name}:
    parameters:
      - $ref: "#/components/parameters/PoolName"
    get:
      operationId: getPool
      tags: [pools]
      summary: Read a pool
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}
    patch:
      operationId: changePool
      tags: [pools]
      summary: Change a pool's settings on this server
      description: The change lasts until a restart, or a reload that changes the pool's entry.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PoolChange"}
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        "404": {$ref: "#/components/responses/NotFound"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/pools/{name}/pause:
    parameters:
      - $ref: "#/components/parameters/PoolName"
    post:
      operationId: pausePool
      tags: [pools]
      summary: Start none of a pool's jobs, on any node, until it is resumed
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/pools/{name}/resume:
    parameters:
      - $ref: "#/components/parameters/PoolName"
    post:
      operationId: resumePool
      tags: [pools]
      summary: Start a paused pool's jobs again
      responses:
        "200": {$ref: "#/components/responses/Pool"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/schedules:
    get:
      operationId: listSchedules
      tags: [schedules]
      summary: List the schedules
      responses:
        "200":
          description: Every schedule, with its next three times.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ScheduleList"}
        default: {$ref: "#/components/responses/Error"}

  /v1/schedules/{name}:
    parameters:
      - $ref: "#/components/parameters/ScheduleName"
    get:
      operationId: getSchedule
      tags: [schedules]
      summary: Read a schedule and its times
      parameters:
        - name: after
          in: query
          description: Only times later than this. By default, now.
          schema: {type: string, format: date-time}
        - name: count
          in: query
          description: How many times.
          schema: {type: integer, minimum: 1, maximum: 1000, default: 3}
      responses:
        "200":
          description: The schedule.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Schedule"}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

  /v1/schedules/{name}/run:
    parameters:
      - $ref: "#/components/parameters/ScheduleName"
    post:
      operationId: runSchedule
      tags: [schedules]
      summary: Submit a schedule's job now
      description: |
        This does so even if the schedule's last job is unfinished, and does not move its times. Both listeners
        serve it.
      parameters:
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "200":
          description: The key is a repeat, and its job has finished.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
        "202":
          description: The job is stored.
          headers:
            Location: {$ref: "#/components/headers/Location"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Job"}
        "404": {$ref: "#/components/responses/NotFound"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /v1/handlers:
    get:
      operationId: listHandlers
      tags: [status]
      summary: List the handlers
      responses:
        "200":
          description: Every handler, without its command or environment.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/HandlerList"}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      operationId: getHealth
      tags: [status]
      summary: Check that the process answers
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Error"}

  /readyz:
    get:
      operationId: getReadiness
      tags: [status]
      summary: Check that the server accepts jobs
      security: []
      responses:
        "200": {$ref: "#/components/responses/Health"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: getMetrics
      tags: [status]
      summary: Read the metrics
      description: The admin listener needs no token for this.
      responses:
        "200":
          description: The Prometheus text format.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /openapi.yaml:
    get:
      operationId: getOpenApi
      tags: [status]
      summary: Read this document
      security: []
      responses:
        "200":
          description: This document.
          content:
            application/yaml:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

  /:
    get:
      operationId: getConsole
      tags: [status]
      summary: Open the web console
      security: []
      responses:
        "200":
          description: The console's page.
          content:
            text/html: {}
        default: {$ref: "#/components/responses/Error"}

  /console/{name}:
    parameters:
      - {name: name, in: path, required: true, description: The file's name., schema: {type: string}}
    get:
      operationId: getConsoleFile
      tags: [status]
      summary: Read one of the console's files
      security: []
      responses:
        "200":
          description: The file. Names and contents change between versions.
          content:
            text/css: {}
            text/html: {}
            text/javascript: {}
            image/svg+xml: {}
        "404": {$ref: "#/components/responses/NotFound"}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: |
        Needed if the server has a token. The submit token can only submit jobs and batches, read them and a
        job's output by id, and cancel a job by id.

  parameters:
    JobId:
      name: id
      in: path
      required: true
      description: The job's id.
      schema: {type: string}
    PoolName: {name: name, in: path, required: true, description: The pool's name., schema: {type: string}}
    ScheduleName: {name: name, in: path, required: true, description: The schedule's name., schema: {type: string}}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: A repeat with the same body bytes returns the first job or batch. With another body it is a 422.
      schema: {type: string, minLength: 1, maxLength: 255}
    Traceparent:
      name: traceparent
      in: header
      description: A W3C trace context, which is passed on to the handler. A malformed one is ignored.
      schema: {type: string}
    Limit:
      name: limit
      in: query
      description: The most entries in the page.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    Cursor:
      name: cursor
      in: query
      description: The `next_cursor` of the previous page.
      schema: {type: string}
    Follow:
      name: follow
      in: query
      description: Whether to go on until the attempt ends. For a waiting job, that is its next attempt.
      schema: {type: boolean, default: false}
    Attempt:
      name: attempt
      in: query
      description: Which attempt, from 1. By default, the latest.
      schema: {type: integer, minimum: 1}
    Wait:
      name: wait
      in: query
      description: How long to wait for it to finish. More than `max_wait` is shortened to that.
      schema: {$ref: "#/components/schemas/Duration"}
    Prefer:
      name: Prefer
      in: header
      description: "`wait=SECONDS` does what the `wait` parameter does, and gives way to it."
      schema: {type: string}
    State:
      name: state
      in: query
      description: Only jobs in this state.
      schema: {$ref: "#/components/schemas/JobState"}
    Handler:
      name: handler
      in: query
      description: Only this handler's jobs.
      schema: {type: string}
    Pool:
      name: pool
      in: query
      description: Only this pool's jobs.
      schema: {type: string}
    Batch:
      name: batch
      in: query
      description: Only the jobs of the batch with this id.
      schema: {type: string}
    Key:
      name: key
      in: query
      description: Only jobs that were submitted with this `key`.
      schema: {type: string}
    Since:
      name: since
      in: query
      description: Only jobs created at this time or later.
      schema: {type: string, format: date-time}

  headers:
    Location:
      description: The job's or batch's path.
      required: true
      schema: {type: string}
    RetryAfter:
      description: The seconds to wait before trying again.
      required: true
      schema: {type: integer}

  responses:
    Job:
      description: The job as it now stands.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Output:
      description: The exact bytes. If the server cannot send them all, it cuts the connection.
      headers:
        Weir-Attempt:
          description: The attempt that they are from, or 0 if none has started.
          required: true
          schema: {type: integer}
      content:
        application/octet-stream: {}
    Pool:
      description: The pool.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Pool"}
    Count:
      description: How many jobs were changed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Count"}
    Health:
      description: All is well.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Health"}
    NotFound:
      description: There is no such thing.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Conflict:
      description: The job's state does not allow it.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    TooLarge:
      description: The body is larger than its limit, or the batch has too many jobs.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unprocessable:
      description: An unknown handler or field, a bad value, or a key reused with another body. Nothing was stored.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    TooManyRequests:
      description: The handler is at its `max_backlog`, or a saturated pool rejects. Nothing was stored.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unavailable:
      description: The server is draining, its store cannot write or read, or its memory for bodies is used up.
      headers:
        Retry-After: {$ref: "#/components/headers/RetryAfter"}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Error:
      description: Any other error, such as a malformed request (400) or a refused client (401, 403).
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    Duration:
      type: string
      description: One number and one unit (ms, s, m, h or d).
      examples: [30s]
    JobState:
      type: string
      description: The last three are final.
      enum: [scheduled, blocked, queued, running, succeeded, failed, cancelled]
    Priority:
      type: string
      enum: [high, normal, low]
    Overload:
      type: string
      enum: [caller_runs, backlog, reject]
    RanBy:
      type: string
      description: A pool's worker, or its caller thread under overload.
      enum: [worker, caller]

    Submission:
      type: object
      required: [handler]
      additionalProperties: false
      properties:
        handler: {type: string, description: The name of a configured or built-in handler.}
        payload:
          description: Any JSON. If missing it is null, or an empty object for a handler with parameters.
        timeout: {type: [string, "null"], description: "A duration, up to the handler's own."}
        max_attempts: {type: [integer, "null"], minimum: 1, description: Up to the handler's own.}
        delay: {type: [string, "null"], description: A duration to wait before it is ready.}
        run_at: {type: [string, "null"], description: "Or else the time to wait for, in RFC 3339 with an offset."}
        priority:
          anyOf: [{$ref: "#/components/schemas/Priority"}, {type: "null"}]
        key: {type: [string, "null"], description: "What `concurrency_per_key` counts by, in up to 255 bytes."}
        depends_on:
          type: [array, "null"]
          description: The jobs that must succeed first, by id or by another entry's `ref`.
          items: {type: string}
        ref: {type: [string, "null"], description: "The client's own name for the job, unique within a batch."}
        on_finish: {type: [string, "null"], description: A handler that gets the finished job as its payload.}

    Job:
      type: object
      description: A list leaves out `payload`, `result`, `depends_on` and `attempts` unless it is asked for them.
      required: [id, handler, pool, priority, state, attempt, ran_by, error, created_at, started_at, finished_at]
      properties:
        id: {type: string, description: "Opaque, never reused, and not to be guessed."}
        handler: {type: string}
        pool: {type: string}
        priority: {$ref: "#/components/schemas/Priority"}
        key: {type: string}
        batch: {type: string, description: The id of the batch that it came in.}
        ref: {type: string}
        schedule: {type: string, description: The schedule that made it.}
        on_finish: {type: string, description: As the client gave it.}
        depends_on: {type: array, items: {type: string}, description: The ids of its parents.}
        state: {$ref: "#/components/schemas/JobState"}
        attempt: {type: integer, minimum: 0, description: How many attempts have started.}
        ran_by:
          description: Who ran the latest attempt.
          anyOf: [{$ref: "#/components/schemas/RanBy"}, {type: "null"}]
        node: {type: string, description: "On PostgreSQL, the node that ran the latest attempt."}
        progress: {type: number, minimum: 0, maximum: 1, description: As the latest attempt last reported it.}
        cancel_requested: {type: boolean, description: Present once a running job has been told to stop.}
        payload: {description: "The submitted JSON, with its digits and key order."}
        result: {description: Any JSON. Null until the job has succeeded.}
        result_omitted:
          type: string
          description: Why a job that succeeded has no result.
          enum: [binary, too_large]
        error:
          anyOf: [{$ref: "#/components/schemas/JobError"}, {type: "null"}]
        created_at: {type: string, format: date-time}
        run_at: {type: string, format: date-time, description: The time that a waiting job is waiting for.}
        started_at: {type: [string, "null"], format: date-time, description: Of the latest attempt.}
        finished_at: {type: [string, "null"], format: date-time}
        attempts:
          type: array
          description: The latest 100, oldest first.
          items: {$ref: "#/components/schemas/Attempt"}

    Attempt:
      type: object
      required: [started_at, finished_at, ran_by, error]
      properties:
        started_at: {type: string, format: date-time}
        finished_at: {type: [string, "null"], format: date-time}
        ran_by: {$ref: "#/components/schemas/RanBy"}
        node: {type: string}
        error:
          anyOf: [{$ref: "#/components/schemas/JobError"}, {type: "null"}]

    JobError:
      type: object
      required: [kind, message]
      properties:
        kind:
          type: string
          enum: [exit, signal, timeout, interrupted, http, handler, dependency, output_too_large]
        message: {type: string}
        exit_code: {type: integer, description: Present for the kind `exit`.}

    JobPage:
      type: object
      required: [jobs, next_cursor]
      properties:
        jobs:
          type: array
          items: {$ref: "#/components/schemas/Job"}
        next_cursor: {type: [string, "null"], description: Null on the last page.}

    AcceptedBatch:
      type: object
      required: [id, job_ids]
      properties:
        id: {type: string}
        job_ids: {type: array, items: {type: string}, description: In the order of the entries.}

    Batch:
      type: object
      required: [id, total, done, counts, created_at, finished_at]
      properties:
        id: {type: string}
        total: {type: integer, format: int64}
        done: {type: boolean, description: Whether every job is in a final state.}
        counts:
          type: object
          description: The jobs in each state, including those that have since been removed.
          required: [scheduled, blocked, queued, running, succeeded, failed, cancelled]
          properties:
            scheduled: {type: integer, format: int64, minimum: 0}
            blocked: {type: integer, format: int64, minimum: 0}
            queued: {type: integer, format: int64, minimum: 0}
            running: {type: integer, format: int64, minimum: 0}
            succeeded: {type: integer, format: int64, minimum: 0}
            failed: {type: integer, format: int64, minimum: 0}
            cancelled: {type: integer, format: int64, minimum: 0}
        created_at: {type: string, format: date-time}
        finished_at: {type: [string, "null"], format: date-time}

    BatchPage:
      type: object
      required: [batches, next_cursor]
      properties:
        batches:
          type: array
          items: {$ref: "#/components/schemas/Batch"}
        next_cursor: {type: [string, "null"], description: Null on the last page.}

    Schedule:
      type: object
      description: It has either `cron` and `time_zone`, or `every`.
      required: [name, handler, priority, missed, overlap, next]
      properties:
        name: {type: string}
        handler: {type: string}
        cron: {type: string}
        time_zone: {type: string}
        every: {$ref: "#/components/schemas/Duration"}
        priority: {$ref: "#/components/schemas/Priority"}
        key: {type: string, description: "The `key` of its jobs, if it gives them one."}
        missed: {type: string, enum: [run_once, skip]}
        overlap: {type: string, enum: [skip, allow]}
        next: {type: array, items: {type: string, format: date-time}}

    ScheduleList:
      type: object
      required: [schedules]
      properties:
        schedules:
          type: array
          items: {$ref: "#/components/schemas/Schedule"}

    Count:
      type: object
      required: [count]
      properties:
        count: {type: integer, format: int64, minimum: 0}

    Pool:
      type: object
      description: A pool's settings, followed by its live figures.
      required:
        [name, core_pool_size, max_pool_size, keep_alive, queue_size, min_spare_threads, work_stealing,
         overload, max_hold, threads, active_threads, spare_threads, queue_depths, backlog,
         oldest_wait_seconds, paused, saturated, caller_busy, caller_runs, rejected, attempts_started,
         attempts_ended, waited_seconds, jobs]
      properties:
        name: {type: string}
        core_pool_size: {type: integer}
        max_pool_size: {type: integer}
        keep_alive: {$ref: "#/components/schemas/Duration"}
        queue_size: {type: integer}
        min_spare_threads: {type: integer}
        work_stealing: {type: boolean}
        overload: {$ref: "#/components/schemas/Overload"}
        max_hold: {$ref: "#/components/schemas/Duration"}
        threads: {type: integer, minimum: 0, description: "Workers, without the caller thread."}
        active_threads: {type: integer, minimum: 0}
        spare_threads: {type: integer, minimum: 0}
        queue_depths:
          type: array
          description: The waiting tasks of each worker slot.
          items: {type: integer, minimum: 0}
        backlog: {type: integer, format: int64, minimum: 0, description: Ready jobs with no queue slot.}
        oldest_wait_seconds: {type: number, minimum: 0, description: How long the next job has waited.}
        paused: {type: boolean}
        saturated: {type: boolean, description: Whether every thread and queue is full.}
        caller_busy: {type: boolean, description: Whether the caller thread is running a job.}
        caller_runs: {type: integer, format: int64, description: Jobs started on the caller thread.}
        rejected: {type: integer, format: int64, description: Submissions refused with 429.}
        attempts_started:
          type: integer
          format: int64
          description: On this server since it started, of the handlers that the pool now has.
        attempts_ended: {type: integer, format: int64, description: How many of those have ended.}
        waited_seconds: {type: number, minimum: 0, description: "How long those were ready before they started, in sum."}
        jobs: {$ref: "#/components/schemas/UnfinishedJobs"}

    PoolChange:
      type: object
      additionalProperties: false
      properties:
        core_pool_size: {type: integer, minimum: 0}
        max_pool_size: {type: integer, minimum: 1}
        min_spare_threads: {type: integer, minimum: 0}
        keep_alive: {$ref: "#/components/schemas/Duration"}
        queue_size: {type: integer, minimum: 1}
        work_stealing: {type: boolean}
        overload: {$ref: "#/components/schemas/Overload"}
        max_hold: {$ref: "#/components/schemas/Duration"}

    PoolList:
      type: object
      required: [pools]
      properties:
        pools:
          type: array
          items: {$ref: "#/components/schemas/Pool"}

    Handler:
      type: object
      required: [name, kind, pool, timeout, max_attempts, backoff, max_backoff, idempotent, max_backlog, jobs]
      properties:
        name: {type: string}
        kind: {type: string, enum: [builtin, command, worker, url, function]}
        pool: {type: string}
        timeout: {$ref: "#/components/schemas/Duration"}
        max_attempts: {type: integer}
        backoff: {$ref: "#/components/schemas/Duration"}
        max_backoff: {$ref: "#/components/schemas/Duration"}
        idempotent: {type: boolean}
        max_backlog: {type: integer, format: int64}
        concurrency: {type: integer, format: int64}
        concurrency_per_key: {type: integer, format: int64}
        rate: {type: string, examples: [10/s]}
        on_finish: {type: string}
        result: {type: string, enum: [text, json], description: How a command's stdout is read.}
        params:
          type: object
          description: A command's parameters, by name.
          additionalProperties: {$ref: "#/components/schemas/Parameter"}
        max_jobs: {type: integer, format: int64, description: The jobs after which a worker's process is replaced.}
        method: {type: string, enum: [POST, PUT, PATCH, DELETE, GET], description: Of a url handler's requests.}
        signed: {type: boolean, description: Whether a url handler signs its requests.}
        jobs: {$ref: "#/components/schemas/UnfinishedJobs"}

    Parameter:
      type: object
      required: [type, required]
      properties:
        type: {type: string, enum: [string, integer, number, boolean, path]}
        required: {type: boolean}
        default: {description: Used if the payload has no value.}
        choices: {type: array, items: {}}
        pattern: {type: string, description: An RE2 expression for the whole value.}

    UnfinishedJobs:
      type: object
      required: [scheduled, blocked, queued, running]
      properties:
        scheduled: {type: integer, format: int64, minimum: 0}
        blocked: {type: integer, format: int64, minimum: 0}
        queued: {type: integer, format: int64, minimum: 0}
        running: {type: integer, format: int64, minimum: 0}

    MissingHandler:
      type: object
      description: A handler that has stored jobs but has left the config. Its jobs wait for it to return.
      required: [name, jobs]
      properties:
        name: {type: string}
        jobs: {$ref: "#/components/schemas/UnfinishedJobs"}

    HandlerList:
      type: object
      required: [handlers, missing_handlers]
      properties:
        handlers:
          type: array
          items: {$ref: "#/components/schemas/Handler"}
        missing_handlers:
          type: array
          items: {$ref: "#/components/schemas/MissingHandler"}

    Health:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok]}

    Problem:
      type: object
      required: [type, title, status, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer, minimum: 400, maximum: 599}
        detail: {type: string, description: Names the field and the cause.}
