# yaml-language-server: $schema=../../../docs/job.schema.json
# How many of each day's visits viewed a product, then filled a cart, and then paid. Ben's payment is logged before
# his cart, but happened after it, so it counts. Cy pays without a cart, so she stays at the first step.
sources:
  events:
    input: ${EVENTS:-events.jsonl}
    time: ts

steps:
  visits:
    from: events
    key: user
    window: session:30m
    agg:
      steps: funnel(starts_with(url_path(page), '/products/'), type = 'cart', type = 'purchase')
  daily:
    from: visits
    window: days:1
    agg:
      visits: count()
      viewed: count_if(steps >= 1)
      carted: count_if(steps >= 2)
      paid: count_if(steps = 3)
    select: ["day=format_time(window_start, '%Y-%m-%d')", visits, viewed, carted, paid, "rate=round(paid / viewed, 2)"]

sinks:
  report:
    from: daily
    output-format: csv
