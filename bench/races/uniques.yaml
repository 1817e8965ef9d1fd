sources:
  clicks: {input: "${INPUT}", time: timestamp, watermark-delay: 5s}
steps:
  days:
    from: clicks
    key: country
    window: fixed:1d
    agg: {users: count_distinct(userId)}
sinks:
  rows: {from: days, output: "${OUTPUT}"}
