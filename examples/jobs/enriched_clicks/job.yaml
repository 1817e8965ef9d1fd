# yaml-language-server: $schema=../../../docs/job.schema.json
# Gives each click the country and the plan that its user had at the time, from the changes that Debezium captures.
# It reads the files beside it, unless the environment names topics and a database:
#
#   CLICKS=kafka://localhost:9092/clicks USERS=kafka://localhost:9092/shop.public.users \
#     DATABASE=postgresql://localhost/shop \
#     tidemark run job.yaml --state clicks.state --set sources.users.idle-timeout=5s
#
# While no user changes, a click waits no longer than that timeout. Keep it above the lag of the connector.
sources:
  clicks: {input: "${CLICKS:-clicks.jsonl}", time: ts, watermark-delay: 5s}
  users: {input: "${USERS:-users.jsonl}", changes: debezium, primary-key: id}

steps:
  enriched:
    from: clicks
    lookup: {from: users, on: user = id, add: [country, plan]}
    select: [click, time=_time, user, page, country, plan]
  countries:
    from: enriched
    key: country
    window: fixed:1m
    agg: {clicks: count()}
    select: [minute=window_start, country, clicks]

sinks:
  table: {from: enriched, output: "${DATABASE:-sqlite://clicks.db}", table: enriched_clicks}
  report: {from: countries, output-format: csv}
