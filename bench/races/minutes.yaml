sources:
  clicks: {input: "${INPUT}", time: timestamp, watermark-delay: 5s}
steps:
  minutes:
    from: clicks
    derive: {delay: arrival - timestamp}
    where: page like '/products/%'
    key: [country, type]
    window: fixed:1m
    agg:
      clicks: count()
      mean: mean(delay)
      worst: max(delay)
      slow: sum(if(delay > 4000, click, 0))
      p90: quantile(delay, 0.9)
sinks:
  rows: {from: minutes, output: "${OUTPUT}"}
