sources:
  events: {input: "${INPUT}", time: timestamp, watermark-delay: 5s}
steps:
  visits:
    from: events
    derive: {visitor: "coalesce(userId, anonymousId)"}
    where: context.userAgent not ilike '%bot%'
    key: visitor
    window: session:30m
    agg: {events: count(), seen: sum(properties.price), slowest: max(properties.loadMs)}
sinks:
  rows: {from: visits, output: "${OUTPUT}"}
