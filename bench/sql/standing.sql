-- An accumulating pane stands unless another has a wider window around it, or is a later one of the same.
FROM panes
QUALIFY coalesce(window_end > max(window_end) OVER (
  PARTITION BY {key} ORDER BY window_start, window_end DESC, rowid DESC
  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), true)
