package discovery

import (
	"cmp"
	"strings"
	"unicode"
)

// words splits text into lower-case words: at whatever is not a letter or a digit,
// and where the case changes, as in "listAPIKeys". In a script that has no
// spaces, each character is a word.
func words(text string) (found []string) {
	runes, start := []rune(text), 0
	flush := func(end, next int) {
		if end > start {
			found = append(found, strings.ToLower(string(runes[start:end])))
		}
		start = next
	}
	for i, r := range runes {
		switch {
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r):
			flush(i, i+1)
		case r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			flush(i, i)
			flush(i+1, i+1)
		case i > start && unicode.IsUpper(r) && (!unicode.IsUpper(runes[i-1]) || startsWord(runes[i+1:])):
			flush(i, i)
		}
	}
	flush(len(runes), 0)
	return found
}

// startsWord reports whether rest makes a word of the capital before it. The "s" of "URLs" does not.
func startsWord(rest []rune) bool {
	lower := func(i int) bool { return i < len(rest) && unicode.IsLower(rest[i]) }
	return lower(0) && (rest[0] != 's' || lower(1))
}

// terms returns the stems of words, less the stop words.
func terms(words []string) (found []string) {
	stop := vocabulary().stop
	for _, word := range words {
		if !stop[word] {
			found = append(found, stem(word))
		}
	}
	return found
}

func isPlural(word string) bool {
	return len(word) > 2 && strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us")
}

// stem gives the forms of an English word one spelling, which need not be a word:
// "allocate", "allocated" and "allocations" all become "allocat".
func stem(word string) string {
	word = cmp.Or(irregular()[word], word)
	cut := func(suffix, with string, least int) bool {
		rest, ok := strings.CutSuffix(word, suffix)
		if ok = ok && len(rest) >= least && strings.ContainsAny(rest, "aeiouy"); ok {
			word = rest + with
		}
		return ok
	}
	if isPlural(word) && !cut("ies", "y", 2) {
		word = strings.TrimSuffix(word, "s")
	}
	if word == "setting" { // It is not a form of "set".
		return word
	}
	if !cut("ied", "y", 2) && !strings.HasSuffix(word, "eed") && (cut("ing", "", 3) || cut("ed", "", 3)) {
		if n := len(word); n > 3 && word[n-1] == word[n-2] && !strings.ContainsAny(word[n-1:], "lsfz") {
			word = word[:n-1]
		}
	}
	_ = cut("ification", "ify", 3) || cut("tion", "t", 4) || cut("ment", "", 5) || cut("ly", "", 5) || cut("ship", "", 5)
	cut("e", "", 3)
	return word
}
