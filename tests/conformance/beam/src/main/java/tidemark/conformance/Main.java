package tidemark.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.apache.beam.runners.direct.DirectOptions;
import org.apache.beam.runners.direct.DirectRunner;
import org.apache.beam.sdk.Pipeline;
import org.apache.beam.sdk.options.PipelineOptionsFactory;

/** Reads a script a line, as JSON, and prints Beam's answer to each: its panes, a refusal or a failure. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) throws IOException {
    ObjectMapper json = new ObjectMapper();
    DirectOptions options = cheapestOptions();
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.println(json.writeValueAsString(answer(json.readTree(line), options)));
    }
  }

  private static DirectOptions cheapestOptions() {
    DirectOptions options = PipelineOptionsFactory.as(DirectOptions.class);
    options.setRunner(DirectRunner.class);
    options.setTargetParallelism(1);
    options.setEnforceEncodability(false);
    options.setEnforceImmutability(false);
    return options;
  }

  private static Map<String, Object> answer(JsonNode script, DirectOptions options) {
    ScriptPipeline pipeline;
    try {
      pipeline = new ScriptPipeline(script, Pipeline.create(options));
    } catch (IllegalArgumentException | IllegalStateException refusal) {
      return Map.of("refused", refusal.getMessage().lines().findFirst().orElse(""));
    }
    try {
      return Map.of("panes", pipeline.run());
    } catch (RuntimeException failure) {
      return Map.of("failed", failure.toString());
    }
  }
}
