# yaml-language-server: $schema=../../../docs/job.schema.json
# Last-touch attribution: each order's revenue goes to the campaign that its buyer came from most recently, in the
# week before it. Cy's only campaign is older than that, and Ann's last one came after her first order.
sources:
  events:
    input: ${EVENTS:-events.jsonl}
    time: ts

steps:
  touches:
    from: events
    derive: campaign=url_parameter(page, 'utm_campaign')
    where: campaign is not null
  orders:
    from: events
    where: type = 'purchase'
  credited:
    join: {left: orders, right: touches, on: user, within: [-7d, 0s], type: left}
    key: orders.id
    agg:
      campaign: arg_max(touches.campaign, touches._time)
      total: first(orders.total)
  campaigns:
    from: credited
    derive: campaign=coalesce(campaign, '(direct)')
    key: campaign
    agg: {orders: count(), revenue: sum(total)}
    select: [campaign, orders, revenue]

sinks:
  report:
    from: campaigns
    output-format: csv
