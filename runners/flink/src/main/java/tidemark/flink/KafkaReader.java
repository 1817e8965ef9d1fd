package tidemark.flink;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.connector.kafka.source.split.KafkaPartitionSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.util.ExceptionUtils;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.common.header.Header;

/** Packs each run of a partition's messages: offset, time, three sizes (-1 for null), key, value and headers. */
@SuppressWarnings("try") // Flink's readers may throw anything as they close.
abstract class KafkaReader extends FeedReader<ConsumerRecord<byte[], byte[]>, KafkaPartitionSplit> {
  private static final int HEADER_BYTES = 2 * Long.BYTES + 3 * Integer.BYTES;
  private static final byte[] NO_HEADERS = {};

  private ByteBuffer run = allocate(2 * BATCH_BYTES);
  private Reading.Split running;
  private long lastOffset;

  KafkaReader(
      SourceReader<ConsumerRecord<byte[], byte[]>, KafkaPartitionSplit> connector, SourceReaderContext context) {
    super(connector, context);
  }

  /** The partition's messages before this offset have been emitted. */
  void reached(Reading.Split split, long offset) {}

  @Override
  public InputStatus pollNext(ReaderOutput<Reading> output) throws Exception {
    try {
      return super.pollNext(output);
    } catch (RuntimeException error) {
      OffsetOutOfRangeException gap =
          ExceptionUtils.findThrowable(error, OffsetOutOfRangeException.class).orElseThrow(() -> error);
      throw JobError.failed(
          "the log no longer has the next offsets to read, " + gap.offsetOutOfRangePartitions()
              + "; to go on without the messages that are gone, give --kafka-option auto.offset.reset=earliest");
    }
  }

  @Override
  Reading.Split open(KafkaPartitionSplit split) {
    return new Reading.Split(split.getTopic(), split.getPartition());
  }

  @Override
  final int gather(Reading.Split split, ConsumerRecord<byte[], byte[]> message) {
    byte[] key = message.key();
    byte[] value = message.value();
    byte[] headers = pack(message.headers().toArray());
    int size = HEADER_BYTES + Math.max(sizeOf(key), 0) + Math.max(sizeOf(value), 0) + headers.length;
    if (split != running || size > run.remaining()) flush();
    if (size > run.remaining()) run = allocate(size);
    running = split;
    lastOffset = message.offset();
    run.putLong(lastOffset).putLong(message.timestamp()).putInt(sizeOf(key)).putInt(sizeOf(value));
    run.putInt(headers.length);
    if (key != null) run.put(key);
    if (value != null) run.put(value);
    run.put(headers);
    return size;
  }

  @Override
  final void flush() {
    if (run.position() == 0) return;
    emit(new Reading(Reading.Kind.BYTES, running, Arrays.copyOf(run.array(), run.position())));
    run.clear();
    reached(running, lastOffset + 1);
  }

  /** As Kafka's log has them, less their count. */
  private static byte[] pack(Header[] headers) {
    if (headers.length == 0) return NO_HEADERS;
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    for (Header header : headers) {
      writeSized(packed, header.key().getBytes(UTF_8));
      writeSized(packed, header.value());
    }
    return packed.toByteArray();
  }

  /** The size is a varint with its sign in the lowest bit. */
  private static void writeSized(ByteArrayOutputStream out, byte[] bytes) {
    long size = bytes == null ? 1 : 2L * bytes.length;
    while (size >= 0x80) {
      out.write((int) size | 0x80);
      size >>= 7;
    }
    out.write((int) size);
    if (bytes != null) out.writeBytes(bytes);
  }

  private static int sizeOf(byte[] bytes) {
    return bytes == null ? -1 : bytes.length;
  }

  private static ByteBuffer allocate(int size) {
    return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
  }

  /** Reads a range that is fixed when the job first starts. */
  static final class Bounded extends KafkaReader {
    private boolean fixed;

    Bounded(SourceReader<ConsumerRecord<byte[], byte[]>, KafkaPartitionSplit> connector, SourceReaderContext context) {
      super(connector, context);
    }

    /** A restored enumerator that finds no new partition never says so itself, and the job would not end. */
    @Override
    void splitsFound() {
      fixed = true;
      notifyNoMoreSplits();
    }

    @Override
    public void addSplits(List<KafkaPartitionSplit> added) {
      if (!fixed) super.addSplits(added);
    }
  }
}
