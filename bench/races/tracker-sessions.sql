WITH people AS (
  SELECT coalesce(userId, anonymousId) AS visitor, epoch_ms(timestamp) AS time, properties.price, properties.loadMs
  FROM clicks
  WHERE context.userAgent NOT ILIKE '%bot%'
), marked AS (
  SELECT *, coalesce(time - lag(time) OVER (PARTITION BY visitor ORDER BY time) >= 1800000, true) AS opens FROM people
), numbered AS (
  SELECT *, count_if(opens) OVER (PARTITION BY visitor ORDER BY time) AS visit FROM marked
)
SELECT visitor, epoch_ms(min(time)) AS window_start, epoch_ms(max(time) + 1800000) AS window_end,
       count(*) AS events, sum(price) AS seen, max(loadMs) AS slowest
FROM numbered
GROUP BY visitor, visit
