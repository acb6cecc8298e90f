// A Hearts bot. Change pass_cards and play, then try it with: hearts play PATH-TO-THIS-FOLDER
//
// A card is text such as "QS" or "TH", and hands are sorted, lowest first. A view holds the words of one line of input:
// hand, legal, trick, tricks, points, totals, hearts_broken and more. The project's docs/line-bots.md lists them all.
use std::collections::HashMap;
use std::io::{self, BufRead};

type View<'a> = HashMap<&'a str, &'a str>;

/// Returns three cards of the hand.
fn pass_cards<'a>(view: &View<'a>) -> Vec<&'a str> {
    let hand = cards(view, "hand");
    hand[hand.len() - 3..].to_vec()
}

/// Returns one of the legal cards.
fn play<'a>(view: &View<'a>) -> &'a str {
    let (legal, trick) = (cards(view, "legal"), cards(view, "trick"));
    if trick.is_empty() {
        return legal[0];
    }
    let led = suit(trick[0]);
    if suit(legal[0]) != led {
        return if legal.contains(&"QS") { "QS" } else { legal[legal.len() - 1] };
    }
    // Follow suit with the highest card that still loses the trick.
    let winning = trick.iter().filter(|card| suit(card) == led).map(|card| rank(card)).max().unwrap();
    legal.iter().rev().find(|card| rank(card) < winning).unwrap_or(&legal[0])
}

/// Returns a list of the view, such as "hand".
fn cards<'a>(view: &View<'a>, key: &str) -> Vec<&'a str> {
    view[key].split_terminator(',').collect()
}

fn rank(card: &str) -> usize {
    "23456789TJQKA".find(&card[..1]).unwrap() + 2
}

fn suit(card: &str) -> u8 {
    card.as_bytes()[1]
}

fn main() {
    for line in io::stdin().lock().lines() {
        let line = line.unwrap();
        let view: View = line.split(' ').filter_map(|word| word.split_once('=')).collect();
        // Anything else that you print is the bot's log.
        match line.split(' ').next() {
            Some("pass") => println!("answer {} {}", view["id"], pass_cards(&view).join(" ")),
            Some("play") => println!("answer {} {}", view["id"], play(&view)),
            _ => {}
        }
    }
}
