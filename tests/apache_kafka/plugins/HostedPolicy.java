import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Limits topic settings as hosted clusters do. A word in the topic's name chooses the limit. */
public class HostedPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        String topic = request.topic();
        request.configs().forEach((name, value) -> {
            boolean refused =
                topic.contains("large-segments") && name.equals("segment.bytes") && Long.parseLong(value) < 50 << 20
                || topic.contains("few-settings") && !Set.of("cleanup.policy", "retention.ms").contains(name)
                || topic.contains("no-compaction") && value.contains("compact");
            if (refused) {
                throw new PolicyViolationException(name + "=" + value + " is not allowed here");
            }
        });
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
