package discovery

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// words splits text into lower-case words: at whatever is not a letter or a digit,
// and where the case changes, as in "listAPIKeys". In a script that has no
// spaces, each character is a word.
func words(text string) []string {
	return slices.AppendSeq(make([]string, 0, len(text)/5), wordsIn(text))
}

// wordsIn yields the [words] of a text. Those that are in lower case already are not copied.
func wordsIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			var word string
			if word, text = cutWord(text); word != "" && !yield(strings.ToLower(word)) {
				return
			}
		}
	}
}

// cutWord returns the word that text begins with, which may be empty, and a rest that is shorter than text.
func cutWord(text string) (word, rest string) {
	afterCapital := false
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch next := i + size; {
		case 'a' <= r && r <= 'z':
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && (r <= unicode.MaxASCII || !unicode.IsMark(r)):
			return text[:i], text[next:]
		case r > unicode.MaxASCII && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			end := cmp.Or(i, next)
			return text[:end], text[end:]
		case i > 0 && unicode.IsUpper(r) && (!afterCapital || startsWord(text[next:])):
			return text[:i], text[i:]
		}
		i, afterCapital = i+size, unicode.IsUpper(r)
	}
	return text, ""
}

// startsWord reports whether rest makes a word of the capital before it. The "s" of "URLs" does not.
func startsWord(rest string) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimPrefix(rest, "s"))
	return unicode.IsLower(first)
}

// terms returns the stems of words, less the stop words.
func terms(words []string) []string {
	found, stop := make([]string, 0, len(words)), vocabulary().stop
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
