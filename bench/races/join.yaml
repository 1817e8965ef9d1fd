sources:
  clicks: {input: "${INPUT}", time: timestamp, watermark-delay: 5s}
steps:
  searches: {from: clicks, where: type = 'search'}
  carts: {from: clicks, where: type = 'cart'}
  pairs:
    join: {left: searches, right: carts, on: userId, within: [0s, 10m]}
    select: [userId, page=carts.page, wait=carts.timestamp - searches.timestamp]
sinks:
  rows: {from: pairs, output: "${OUTPUT}"}
