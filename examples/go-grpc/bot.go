// A Hearts bot that speaks the gRPC protocol. This file holds its strategy, and arena.go its client.
package main

import pb "bot/arena"

// choose returns three cards to pass, or one to play. The legal cards are sorted, lowest first.
func choose(prompt *pb.Prompt) []pb.Card {
	legal := prompt.View.Legal
	if prompt.Decision == pb.Decision_DECISION_PASS {
		return legal[len(legal)-3:]
	}
	return legal[:1]
}

func main() {
	run()
}
