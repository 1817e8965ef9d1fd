SELECT country, epoch_ms(day * 86400000) AS window_start, users
FROM (SELECT country, timestamp // 86400000 AS day, count(DISTINCT userId) AS users FROM clicks GROUP BY ALL)
