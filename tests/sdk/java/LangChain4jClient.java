import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.model.chat.Capability;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.model.openai.OpenAiStreamingChatModel;
import dev.langchain4j.service.AiServices;
import dev.langchain4j.service.TokenStream;
import java.util.concurrent.CompletableFuture;

public class LangChain4jClient {
    public record Person(String name, int age) {}

    public interface Assistant {
        String answer(String prompt);

        TokenStream stream(String prompt);

        Person person(String prompt);
    }

    @Tool("The weather in a city")
    public String weather(String city) {
        return "sunny in " + city;
    }

    public static void main(String[] args) {
        String task = args[0], model = args[1], prompt = args[2];
        String url = System.getenv("OPENAI_BASE_URL"), key = System.getenv("OPENAI_API_KEY");
        var builder = AiServices.builder(Assistant.class)
                .chatModel(OpenAiChatModel.builder()
                        .baseUrl(url)
                        .apiKey(key)
                        .modelName(model)
                        .supportedCapabilities(Capability.RESPONSE_FORMAT_JSON_SCHEMA)
                        .build())
                .streamingChatModel(OpenAiStreamingChatModel.builder()
                        .baseUrl(url)
                        .apiKey(key)
                        .modelName(model)
                        .build());
        if (task.endsWith("tools")) {
            builder.tools(new LangChain4jClient());
        }
        var assistant = builder.build();
        System.out.println(switch (task) {
            case "stream", "streamed-tools" -> {
                var answer = new CompletableFuture<String>();
                assistant.stream(prompt)
                        .onPartialResponse(piece -> {})
                        .onCompleteResponse(reply -> answer.complete(reply.aiMessage().text()))
                        .onError(answer::completeExceptionally)
                        .start();
                yield answer.join();
            }
            case "structured" -> {
                var person = assistant.person(prompt);
                yield person.name() + " " + person.age();
            }
            default -> assistant.answer(prompt);
        });
    }
}
