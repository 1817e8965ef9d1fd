package tidemark.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import org.apache.beam.sdk.transforms.windowing.CalendarWindows;
import org.apache.beam.sdk.transforms.windowing.FixedWindows;
import org.apache.beam.sdk.transforms.windowing.GlobalWindows;
import org.apache.beam.sdk.transforms.windowing.Sessions;
import org.apache.beam.sdk.transforms.windowing.SlidingWindows;
import org.apache.beam.sdk.transforms.windowing.TimestampCombiner;
import org.apache.beam.sdk.transforms.windowing.Window;
import org.apache.beam.sdk.transforms.windowing.WindowFn;
import org.joda.time.DateTimeConstants;
import org.joda.time.DateTimeZone;
import org.joda.time.Duration;

/** A script's settings as Beam's Window transform. What a script leaves out keeps Beam's default. */
final class Windowing {
  private Windowing() {}

  static <T> Window<T> of(JsonNode script) {
    // Beam demands a lateness and a mode beside a trigger, where a script has defaults.
    Window<T> window =
        Window.<T>into(windowFn(script)).withAllowedLateness(duration(script.path("lateness").asText("0ms")));
    window =
        script.path("mode").asText().equals("accumulating")
            ? window.accumulatingFiredPanes()
            : window.discardingFiredPanes();
    if (script.has("trigger")) {
      window = window.triggering(TriggerParser.parse(script.get("trigger").asText()));
    }
    if (script.has("timestamp")) {
      window = window.withTimestampCombiner(timestampCombiner(script.get("timestamp").asText()));
    }
    if (script.has("on-time")) {
      window =
          window.withOnTimeBehavior(
              isAlways(script.get("on-time"))
                  ? Window.OnTimeBehavior.FIRE_ALWAYS
                  : Window.OnTimeBehavior.FIRE_IF_NON_EMPTY);
    }
    if (script.has("closing")) {
      window =
          window.withAllowedLateness(
              duration(script.path("lateness").asText("0ms")),
              isAlways(script.get("closing"))
                  ? Window.ClosingBehavior.FIRE_ALWAYS
                  : Window.ClosingBehavior.FIRE_IF_NON_EMPTY);
    }
    return window;
  }

  /** The generator writes only milliseconds and days. */
  static Duration duration(String text) {
    long count = Long.parseLong(text.replaceFirst("(ms|d)$", ""));
    return text.endsWith("d") ? Duration.standardDays(count) : Duration.millis(count);
  }

  private static boolean isAlways(JsonNode behaviour) {
    return behaviour.asText().equals("always");
  }

  private static TimestampCombiner timestampCombiner(String name) {
    return switch (name) {
      case "end" -> TimestampCombiner.END_OF_WINDOW;
      case "earliest" -> TimestampCombiner.EARLIEST;
      case "latest" -> TimestampCombiner.LATEST;
      default -> throw new UnsupportedOperationException(name);
    };
  }

  private static WindowFn<Object, ?> windowFn(JsonNode script) {
    String[] words = script.get("window").asText().split("[:/]");
    Duration offset = duration(script.path("window-offset").asText("0ms"));
    DateTimeZone zone = DateTimeZone.forID(script.path("timezone").asText("UTC"));
    int days = (int) offset.getStandardDays();
    return switch (words[0]) {
      case "global" -> new GlobalWindows();
      case "fixed" -> FixedWindows.of(duration(words[1])).withOffset(offset);
      case "sliding" -> SlidingWindows.of(duration(words[1])).every(duration(words[2])).withOffset(offset);
      case "session" -> Sessions.withGapDuration(duration(words[1]));
      case "days" ->
          CalendarWindows.days(Integer.parseInt(words[1]))
              .withTimeZone(zone)
              .withStartingDay(1970, 1, 1 + days);
      case "weeks" ->
          CalendarWindows.weeks(Integer.parseInt(words[1]), DateTimeConstants.MONDAY + days)
              .withTimeZone(zone);
      case "months" ->
          CalendarWindows.months(Integer.parseInt(words[1])).withTimeZone(zone).beginningOnDay(1 + days);
      case "years" ->
          CalendarWindows.years(Integer.parseInt(words[1])).withTimeZone(zone).beginningOnDay(1, 1 + days);
      default -> throw new UnsupportedOperationException(words[0]);
    };
  }
}
