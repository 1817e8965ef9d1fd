SELECT anonymousId, context.page.url, properties.price
FROM clicks
WHERE event IN ('click', 'cart') AND properties.price > 20
