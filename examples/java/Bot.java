// A Hearts bot. Change passCards and play, then try it with: hearts play PATH-TO-THIS-FOLDER
//
// A card is text such as "QS" or "TH", and hands are sorted, lowest first. A view holds the words of one line of input:
// hand, legal, trick, tricks, points, totals, hearts_broken and more. The project's docs/line-bots.md lists them all.
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

public class Bot {
    /** Returns three cards of the hand. */
    static List<String> passCards(Map<String, String> view) {
        List<String> hand = cards(view, "hand");
        return hand.subList(hand.size() - 3, hand.size());
    }

    /** Returns one of the legal cards. */
    static String play(Map<String, String> view) {
        List<String> legal = cards(view, "legal"), trick = cards(view, "trick");
        if (trick.isEmpty()) return legal.get(0);
        char led = suit(trick.get(0));
        if (suit(legal.get(0)) != led) return legal.contains("QS") ? "QS" : legal.get(legal.size() - 1);
        // Follow suit with the highest card that still loses the trick.
        int winning = 0;
        for (String card : trick) {
            if (suit(card) == led) winning = Math.max(winning, rank(card));
        }
        String choice = legal.get(0);
        for (String card : legal) {
            if (rank(card) < winning) choice = card;
        }
        return choice;
    }

    /** Returns a list of the view, such as "hand". */
    static List<String> cards(Map<String, String> view, String key) {
        return view.get(key).isEmpty() ? List.of() : List.of(view.get(key).split(","));
    }

    static int rank(String card) {
        return "23456789TJQKA".indexOf(card.charAt(0)) + 2;
    }

    static char suit(String card) {
        return card.charAt(1);
    }

    public static void main(String[] arguments) throws IOException {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            String[] words = line.split(" ");
            Map<String, String> view = new HashMap<>();
            for (int index = 1; index < words.length; index++) {
                String[] keyAndValue = words[index].split("=", 2);
                view.put(keyAndValue[0], keyAndValue[1]);
            }
            // Anything else that you print is the bot's log.
            if (words[0].equals("pass")) {
                System.out.println("answer " + view.get("id") + " " + String.join(" ", passCards(view)));
            } else if (words[0].equals("play")) {
                System.out.println("answer " + view.get("id") + " " + play(view));
            }
            System.out.flush();
        }
    }
}
