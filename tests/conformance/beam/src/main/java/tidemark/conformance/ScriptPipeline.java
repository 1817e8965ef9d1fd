package tidemark.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.TreeSet;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.coders.KvCoder;
import org.apache.beam.sdk.coders.StringUtf8Coder;
import org.apache.beam.sdk.coders.VarLongCoder;
import org.apache.beam.sdk.testing.TestStream;
import org.apache.beam.sdk.transforms.DoFn;
import org.apache.beam.sdk.transforms.GroupByKey;
import org.apache.beam.sdk.transforms.ParDo;
import org.apache.beam.sdk.transforms.windowing.BoundedWindow;
import org.apache.beam.sdk.transforms.windowing.GlobalWindow;
import org.apache.beam.sdk.transforms.windowing.IntervalWindow;
import org.apache.beam.sdk.transforms.windowing.PaneInfo;
import org.apache.beam.sdk.values.KV;
import org.apache.beam.sdk.values.PCollection;
import org.apache.beam.sdk.values.TimestampedValue;
import org.joda.time.Duration;
import org.joda.time.Instant;

/**
 * One script as a Beam pipeline. Each key has a GroupByKey of its own, so no key holds back another's
 * watermark.
 *
 * <p>TestStream lets the pipeline go idle between events. So a marker element before each step, which
 * reaches no grouping, tells which step produced a pane.
 */
final class ScriptPipeline {
  private static final String MARKER_KEY = "";

  // Beam serialises its functions, so they can report only through statics. One script runs at a time.
  private static final List<List<Object>> PANES = Collections.synchronizedList(new ArrayList<>());
  private static volatile long currentStep;

  private final Pipeline pipeline;

  ScriptPipeline(JsonNode script, Pipeline pipeline) {
    this.pipeline = pipeline;
    JsonNode steps = script.get("script");
    PCollection<KV<String, Long>> elements = pipeline.apply(testStream(steps));
    for (String key : new TreeSet<>(steps.findValuesAsText("key"))) {
      elements
          .apply("select " + key, ParDo.of(new SelectKey(key)))
          .apply("window " + key, Windowing.of(script))
          .apply("group " + key, GroupByKey.create())
          .apply("record " + key, ParDo.of(new RecordPane()));
    }
  }

  /** Each pane is [step, key, window, values, time, timing, index, non-speculative index, first, last]. */
  List<List<Object>> run() {
    PANES.clear();
    pipeline.run().waitUntilFinish();
    return List.copyOf(PANES);
  }

  private static TestStream<KV<String, Long>> testStream(JsonNode steps) {
    // TestStream's clock starts at the beginning of time, and a script's at 0.
    TestStream.Builder<KV<String, Long>> stream =
        TestStream.create(KvCoder.of(StringUtf8Coder.of(), VarLongCoder.of()))
            .advanceProcessingTime(new Duration(BoundedWindow.TIMESTAMP_MIN_VALUE, Instant.EPOCH));
    long clock = 0;
    for (int index = 0; index < steps.size(); index++) {
      JsonNode step = steps.get(index);
      if (step.has("add")) {
        stream = stream.addElements(marker(index), bundle(step.get("add")));
      } else if (step.has("watermark")) {
        Instant watermark = new Instant(step.get("watermark").asLong());
        stream = stream.addElements(marker(index)).advanceWatermarkTo(watermark);
      } else if (step.get("clock").asLong() > clock) {
        Duration advance = Duration.millis(step.get("clock").asLong() - clock);
        stream = stream.addElements(marker(index)).advanceProcessingTime(advance);
        clock += advance.getMillis();
      }
    }
    return stream.addElements(marker(steps.size())).advanceWatermarkToInfinity();
  }

  /** Stamped with the last possible time, so that it holds no watermark. */
  private static TimestampedValue<KV<String, Long>> marker(long step) {
    return TimestampedValue.of(KV.of(MARKER_KEY, step), GlobalWindow.INSTANCE.maxTimestamp());
  }

  @SuppressWarnings("unchecked")
  private static TimestampedValue<KV<String, Long>>[] bundle(JsonNode elements) {
    List<TimestampedValue<KV<String, Long>>> bundle = new ArrayList<>();
    for (JsonNode element : elements) {
      KV<String, Long> keyed = KV.of(element.get("key").asText(), element.get("value").asLong());
      bundle.add(TimestampedValue.of(keyed, new Instant(element.get("time").asLong())));
    }
    return bundle.toArray(TimestampedValue[]::new);
  }

  private static final class SelectKey extends DoFn<KV<String, Long>, KV<String, Long>> {
    private final String key;

    SelectKey(String key) {
      this.key = key;
    }

    @ProcessElement
    public void process(@Element KV<String, Long> element, OutputReceiver<KV<String, Long>> output) {
      if (element.getKey().equals(MARKER_KEY)) {
        currentStep = element.getValue();
      } else if (element.getKey().equals(key)) {
        output.output(element);
      }
    }
  }

  private static final class RecordPane extends DoFn<KV<String, Iterable<Long>>, Void> {
    @ProcessElement
    public void process(
        @Element KV<String, Iterable<Long>> group,
        @Timestamp Instant time,
        BoundedWindow window,
        PaneInfo pane) {
      List<Long> values = new ArrayList<>();
      group.getValue().forEach(values::add);
      Collections.sort(values);
      List<Object> fields = new ArrayList<>();
      Collections.addAll(
          fields,
          currentStep,
          group.getKey(),
          window instanceof IntervalWindow interval
              ? List.of(interval.start().getMillis(), interval.end().getMillis())
              : null,
          values,
          time.getMillis(),
          pane.getTiming().name().toLowerCase(Locale.ROOT),
          pane.getIndex(),
          pane.getNonSpeculativeIndex(),
          pane.isFirst(),
          pane.isLast());
      PANES.add(fields);
    }
  }
}
