SELECT userId, carts.page, carts.timestamp - searches.timestamp AS wait
FROM clicks AS searches JOIN clicks AS carts USING (userId)
WHERE searches.type = 'search' AND carts.type = 'cart'
  AND carts.timestamp BETWEEN searches.timestamp AND searches.timestamp + 600000
