// A Hearts bot. Change pass_cards and play, then try it with: hearts play PATH-TO-THIS-FOLDER
//
// A card is text such as "QS" or "TH", and hands are sorted, lowest first. A view holds the words of one line of input:
// hand, legal, trick, tricks, points, totals, hearts_broken and more. The project's docs/line-bots.md lists them all.
#include <algorithm>
#include <iostream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

using Card = std::string;
using Cards = std::vector<Card>;
using View = std::map<std::string, std::string>;

int rank(const Card& card) { return static_cast<int>(std::string("23456789TJQKA").find(card[0])) + 2; }
char suit(const Card& card) { return card[1]; }

// Returns a list of the view, such as "hand".
Cards cards(const View& view, const std::string& key) {
    Cards list;
    std::istringstream text(view.at(key));
    for (Card card; std::getline(text, card, ',');) list.push_back(card);
    return list;
}

// Returns three cards of the hand.
Cards pass_cards(const View& view) {
    Cards hand = cards(view, "hand");
    return Cards(hand.end() - 3, hand.end());
}

// Returns one of the legal cards.
Card play(const View& view) {
    Cards legal = cards(view, "legal"), trick = cards(view, "trick");
    if (trick.empty()) return legal.front();
    char led = suit(trick.front());
    if (suit(legal.front()) != led) return std::count(legal.begin(), legal.end(), "QS") ? "QS" : legal.back();
    // Follow suit with the highest card that still loses the trick.
    int winning = 0;
    for (const Card& card : trick) {
        if (suit(card) == led) winning = std::max(winning, rank(card));
    }
    Card choice = legal.front();
    for (const Card& card : legal) {
        if (rank(card) < winning) choice = card;
    }
    return choice;
}

int main() {
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        std::string kind;
        words >> kind;
        View view;
        for (std::string word; words >> word;) view[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
        if (kind != "pass" && kind != "play") continue;
        Cards chosen = kind == "pass" ? pass_cards(view) : Cards{play(view)};
        // Anything else that you print is the bot's log. std::endl flushes, without which no answer would arrive.
        std::cout << "answer " << view["id"];
        for (const Card& card : chosen) std::cout << ' ' << card;
        std::cout << std::endl;
    }
}
