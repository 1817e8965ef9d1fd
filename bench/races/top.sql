-- A count for each ten minutes, which then goes to its six windows.
WITH slices AS (
  SELECT page, timestamp // 600000 AS slice, count(*) AS views FROM clicks WHERE type = 'view' GROUP BY ALL
), windows AS (
  SELECT page, slice - back AS first, sum(views)::BIGINT AS views FROM slices, range(6) AS steps(back) GROUP BY ALL
)
SELECT page, epoch_ms(first * 600000) AS window_start, views,
       row_number() OVER (PARTITION BY first ORDER BY views DESC, page) AS rank
FROM windows
QUALIFY rank <= 10
