import java.util.Map;
import java.util.stream.Collectors;
import org.springframework.ai.chat.client.AdvisorParams;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;

/** Runs on Spring AI 1, which has its own HTTP client, and on 2, which uses the official SDK. */
@EnableAutoConfiguration
public class SpringAiClient {
    public record Person(String name, int age) {}

    @Tool(description = "The weather in a city")
    public String weather(String city) {
        return "sunny in " + city;
    }

    public static void main(String[] args) {
        String task = args[0], model = args[1], prompt = args[2];
        var application = new SpringApplicationBuilder(SpringAiClient.class).properties(Map.of(
                "spring.ai.openai.base-url", "${OPENAI_BASE_URL}",
                "spring.ai.openai.api-key", "${OPENAI_API_KEY}",
                "spring.ai.openai.chat.completions-path", "/chat/completions",
                "spring.ai.openai.chat.options.model", model,
                "spring.main.web-application-type", "none",
                "spring.main.lazy-initialization", "true",
                "spring.main.banner-mode", "off",
                "logging.level.root", "off"));
        try (var context = application.run()) {
            var request = context.getBean(ChatClient.Builder.class).build().prompt(prompt);
            if (task.endsWith("tools")) {
                request.tools(new SpringAiClient());
            }
            System.out.println(switch (task) {
                case "stream", "streamed-tools" ->
                    request.stream().content().collect(Collectors.joining()).block();
                case "structured" -> {
                    request.advisors(AdvisorParams.ENABLE_NATIVE_STRUCTURED_OUTPUT);
                    var person = request.call().entity(Person.class);
                    yield person.name() + " " + person.age();
                }
                default -> request.call().content();
            });
        }
    }
}
