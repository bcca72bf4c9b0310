import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;

/** Stands in for Amazon MSK. It checks a token's form, region and key id, but not its signature. */
public class IamStandIn implements AuthenticateCallbackHandler {
    private static final String FORM = "https://kafka\\.eu-west-1\\.amazonaws\\.com/\\?Action=kafka-cluster%3AConnect"
        + ".*X-Amz-Credential=MADEUPADMIN%2F.*X-Amz-Signature=[0-9a-f]{64}.*";

    record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
        implements OAuthBearerToken {}

    public void handle(Callback[] callbacks) {
        for (Callback callback : callbacks) {
            if (callback instanceof OAuthBearerValidatorCallback login) {
                long now = System.currentTimeMillis();
                if (new String(Base64.getUrlDecoder().decode(login.tokenValue())).matches(FORM)) {
                    login.token(new Token(login.tokenValue(), Set.of(), now + 900_000, "admin", now));
                } else {
                    login.error("invalid_token", null, null);
                }
            }
        }
    }

    public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> entries) {}

    public void close() {}
}
