sources:
  orders: {input: in.csv, follow: true, time: t, time-format: s, watermark-delay: 0s}
steps:
  users:
    from: orders
    key: user
    window: fixed:10s
    lateness: 1h
    mode: retracting
    agg: {total: sum(price), zip: last(zip), items: count_distinct(item), mean: mean(price)}
    select: ["*", cents=floor(total * 100), tax=total * 0.19]
  all:
    from: users
    late-output: late.jsonl
    agg: {users: count(), gross: sum(total * 1.1), zip: max(zip), items: sum(items)}
    select: [users, "gross=round(gross, 6)", zip, items]
sinks:
  out: {from: all, output: out.csv}
run: {state: state}
