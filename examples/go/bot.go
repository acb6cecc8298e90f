// A Hearts bot. Change passCards and play, then try it with: hearts play PATH-TO-THIS-FOLDER
//
// A card is text such as "QS" or "TH", and hands are sorted, lowest first. A view holds the words of one line of input:
// hand, legal, trick, tricks, points, totals, hearts_broken and more. The project's docs/line-bots.md lists them all.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
)

type View map[string]string

// Cards returns a list of the view, such as "hand".
func (view View) Cards(key string) []string {
	return strings.FieldsFunc(view[key], func(letter rune) bool { return letter == ',' })
}

func rank(card string) int  { return strings.IndexByte("23456789TJQKA", card[0]) + 2 }
func suit(card string) byte { return card[1] }

// passCards returns three cards of the hand.
func passCards(view View) []string {
	hand := view.Cards("hand")
	return hand[len(hand)-3:]
}

// play returns one of the legal cards.
func play(view View) string {
	legal, trick := view.Cards("legal"), view.Cards("trick")
	if len(trick) == 0 {
		return legal[0]
	}
	led := suit(trick[0])
	if suit(legal[0]) != led {
		if strings.Contains(view["legal"], "QS") {
			return "QS"
		}
		return legal[len(legal)-1]
	}
	// Follow suit with the highest card that still loses the trick.
	winning, choice := 0, legal[0]
	for _, card := range trick {
		if suit(card) == led && rank(card) > winning {
			winning = rank(card)
		}
	}
	for _, card := range legal {
		if rank(card) < winning {
			choice = card
		}
	}
	return choice
}

func main() {
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		kind, words, _ := strings.Cut(input.Text(), " ")
		view := View{}
		for _, word := range strings.Fields(words) {
			key, value, _ := strings.Cut(word, "=")
			view[key] = value
		}
		// Anything else that you print is the bot's log.
		switch kind {
		case "pass":
			fmt.Println("answer", view["id"], strings.Join(passCards(view), " "))
		case "play":
			fmt.Println("answer", view["id"], play(view))
		}
	}
}
