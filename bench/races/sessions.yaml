# The usual job, whose query is ../sql/session.sql.
sources:
  clicks: {input: "${INPUT}", time: timestamp, watermark-delay: 5s}
steps:
  visits:
    from: clicks
    key: userId
    window: session:30m
    lateness: 1d
    mode: accumulating
    agg: {clicks: sum(click)}
sinks:
  rows: {from: visits, output: "${OUTPUT}"}
