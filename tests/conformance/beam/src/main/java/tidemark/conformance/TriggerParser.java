package tidemark.conformance;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.apache.beam.sdk.transforms.windowing.AfterAll;
import org.apache.beam.sdk.transforms.windowing.AfterEach;
import org.apache.beam.sdk.transforms.windowing.AfterFirst;
import org.apache.beam.sdk.transforms.windowing.AfterPane;
import org.apache.beam.sdk.transforms.windowing.AfterProcessingTime;
import org.apache.beam.sdk.transforms.windowing.AfterWatermark;
import org.apache.beam.sdk.transforms.windowing.DefaultTrigger;
import org.apache.beam.sdk.transforms.windowing.Never;
import org.apache.beam.sdk.transforms.windowing.Repeatedly;
import org.apache.beam.sdk.transforms.windowing.Trigger;
import org.apache.beam.sdk.transforms.windowing.Trigger.OnceTrigger;
import org.joda.time.Duration;
import org.joda.time.Instant;

/** Tidemark's spelling of a trigger, which must be well formed, as Beam's. */
final class TriggerParser {
  private static final Pattern TOKEN = Pattern.compile("\\w+|[()]");

  private final Deque<String> tokens = new ArrayDeque<>();

  private TriggerParser(String text) {
    TOKEN.matcher(text).results().map(MatchResult::group).forEach(tokens::add);
  }

  static Trigger parse(String text) {
    return new TriggerParser(text).trigger();
  }

  private Trigger trigger() {
    String name = tokens.remove();
    boolean hasArguments = take("(");
    Trigger trigger =
        switch (name) {
          case "default" -> DefaultTrigger.of();
          case "never" -> Never.ever();
          case "watermark" -> hasArguments ? earlyAndLate() : AfterWatermark.pastEndOfWindow();
          case "count" -> AfterPane.elementCountAtLeast(Integer.parseInt(tokens.remove()));
          case "delay" -> delay();
          case "repeat" -> Repeatedly.forever(trigger());
          case "any" -> AfterFirst.of(triggers());
          case "all" -> AfterAll.of(triggers());
          case "each" -> AfterEach.inOrder(triggers());
          case "until" -> trigger().orFinally((OnceTrigger) trigger());
          default -> throw new UnsupportedOperationException(name);
        };
    if (hasArguments) {
      take(")");
    }
    return trigger;
  }

  private Trigger earlyAndLate() {
    if (take("late")) {
      return AfterWatermark.pastEndOfWindow().withLateFirings((OnceTrigger) trigger());
    }
    take("early");
    var early = AfterWatermark.pastEndOfWindow().withEarlyFirings((OnceTrigger) trigger());
    return take("late") ? early.withLateFirings((OnceTrigger) trigger()) : early;
  }

  private Trigger delay() {
    AfterProcessingTime delay =
        AfterProcessingTime.pastFirstElementInPane().plusDelayOf(Windowing.duration(tokens.remove()));
    if (!take("align")) {
      return delay;
    }
    Duration period = Windowing.duration(tokens.remove());
    Duration offset = take("offset") ? Windowing.duration(tokens.remove()) : Duration.ZERO;
    return delay.alignedTo(period, Instant.EPOCH.plus(offset));
  }

  private List<Trigger> triggers() {
    List<Trigger> triggers = new ArrayList<>();
    while (!")".equals(tokens.peek())) {
      triggers.add(trigger());
    }
    return triggers;
  }

  private boolean take(String token) {
    return token.equals(tokens.peek()) && tokens.remove() != null;
  }
}
