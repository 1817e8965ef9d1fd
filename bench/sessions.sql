-- Sessions in one sort. A running total stands in for a GROUP BY, so only the first and last click of each
-- session reach the second window. A click exactly $gap after another starts a new session.
WITH clicks AS (
  FROM read_json($input, format = 'newline_delimited',
                 columns = {userId: 'VARCHAR', timestamp: 'BIGINT', click: 'INTEGER'})
), edges AS (
  SELECT userId, timestamp, click,
         coalesce(timestamp - lag(timestamp) OVER by_user >= $gap, true) AS opens,
         coalesce(lead(timestamp) OVER by_user - timestamp >= $gap, true) AS closes,
         sum(click) OVER (by_user ROWS UNBOUNDED PRECEDING)::BIGINT AS total
  FROM clicks
  WINDOW by_user AS (PARTITION BY userId ORDER BY timestamp)
  QUALIFY opens OR closes
)
SELECT userId,
       epoch_ms(if(opens, timestamp, lag(timestamp) OVER by_user)) AS window_start,
       epoch_ms(timestamp + $gap) AS window_end,
       total - if(opens, total - click, lag(total - click) OVER by_user) AS clicks
FROM edges
WINDOW by_user AS (PARTITION BY userId ORDER BY timestamp, closes)
QUALIFY closes
