sources:
  events: {input: "${INPUT}"}
steps:
  dear:
    from: events
    where: event in ('click', 'cart') and properties.price > 20
    select: [anonymousId, url=context.page.url, price=properties.price]
sinks:
  rows: {from: dear, output: "${OUTPUT}"}
