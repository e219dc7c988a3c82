import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.helpers.ChatCompletionAccumulator;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import com.openai.models.chat.completions.ChatCompletionMessage;
import com.openai.models.chat.completions.ChatCompletionToolMessageParam;
import com.openai.services.blocking.ChatService;
import java.util.List;

public class OpenAiClient {
    public record Person(String name, int age) {}

    public record Weather(String city) {}

    static final ChatService chat = OpenAIOkHttpClient.fromEnv().chat();

    static ChatCompletionMessage ask(ChatCompletionCreateParams request, boolean streamed) {
        if (!streamed) {
            return chat.completions().create(request).choices().get(0).message();
        }
        var whole = ChatCompletionAccumulator.create();
        try (var stream = chat.completions().createStreaming(request)) {
            stream.stream().forEach(whole::accumulate);
        }
        return whole.chatCompletion().choices().get(0).message();
    }

    static String runTools(ChatCompletionCreateParams.Builder request, boolean streamed) {
        request.addTool(Weather.class);
        while (true) {
            var message = ask(request.build(), streamed);
            var calls = message.toolCalls().orElse(List.of());
            if (calls.isEmpty()) {
                return message.content().orElseThrow();
            }
            request.addMessage(message);
            for (var each : calls) {
                var call = each.asFunction();
                var result = "sunny in " + call.function().arguments(Weather.class).city();
                request.addMessage(ChatCompletionToolMessageParam.builder()
                        .toolCallId(call.id())
                        .content(result)
                        .build());
            }
        }
    }

    public static void main(String[] args) {
        String task = args[0], model = args[1], prompt = args[2];
        var streamed = task.startsWith("stream");
        var request = ChatCompletionCreateParams.builder().model(model).addUserMessage(prompt);
        System.out.println(switch (task) {
            case "tools", "streamed-tools" -> runTools(request, streamed);
            case "structured" -> {
                var reply = chat.completions().create(request.responseFormat(Person.class).build());
                var person = reply.choices().get(0).message().content().orElseThrow();
                yield person.name() + " " + person.age();
            }
            default -> ask(request.build(), streamed).content().orElseThrow();
        });
    }
}
