sources:
  clicks: {input: "${INPUT}", time: timestamp, watermark-delay: 5s}
steps:
  best:
    from: clicks
    where: type = 'view'
    key: page
    window: sliding:1h/10m
    agg: {views: count()}
    top: 10
    by: views
sinks:
  rows: {from: best, output: "${OUTPUT}"}
