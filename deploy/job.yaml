# The job that the other files here run: sessions from a topic into a table. Put your own in its place.
# They give --state, --standby, --http and --log-format themselves. libpq takes the password from PGPASSWORD.
sources:
  clicks: {input: "kafka://${BROKERS}/clicks", time: timestamp, watermark-delay: 5s}
steps:
  sessions:
    from: clicks
    key: userId
    window: session:30m
    lateness: 1d
    mode: retracting
    agg: {clicks: count()}
sinks:
  table: {from: sessions, output: "${DATABASE}", table: sessions}
