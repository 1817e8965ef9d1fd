SELECT country, type, epoch_ms(minute * 60000) AS window_start, clicks, mean, worst, slow, p90
FROM (
  SELECT country, type, timestamp // 60000 AS minute, count(*) AS clicks, avg(delay) AS mean, max(delay) AS worst,
         sum(if(delay > 4000, click, 0))::BIGINT AS slow, quantile_disc(delay, 0.9) AS p90
  FROM (SELECT *, arrival - timestamp AS delay FROM clicks WHERE page LIKE '/products/%')
  GROUP BY ALL
)
