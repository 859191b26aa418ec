package discovery

import (
	"cmp"
	"hash/crc32"
	"iter"
	"math"
	"slices"
	"strings"
)

// The parts of a document, which are weighed apart.
const (
	// inName is the name and the keywords.
	inName = iota
	// inSummary is the title, the first sentence of the description, and the tags.
	inSummary
	// inDescription is the rest of the description.
	inDescription
	// inSchemas is the fields and the details.
	inSchemas
	parts
)

// Besides stems, an index holds two kinds of term under a prefix that no word has.
const (
	// plural marks a plural as it is written, which tells listPets from getPet.
	plural = "="
	// initials marks the first letters of two to four words in a row.
	initials = "^"
)

// maxDetails is the most terms that are taken from a document's details.
const maxDetails = 300

// An index holds the terms of one document. Nothing in it depends on another
// document, so one index serves every caller, whatever else each may see.
type index struct {
	// entries are in the order of their hashes.
	entries []entry
	length  [parts]float64
	// labels each say what the tool is: the terms of its name, of its summary, and of each keyword.
	labels [][]string
	effect effect
}

// An entry counts a term in each part. A hash stands for the term, which keeps it to eight bytes.
type entry struct {
	hash   uint32
	counts [parts]uint8
}

func hashOf(term string) uint32 { return crc32.ChecksumIEEE([]byte(term)) }

// indexOf returns a document's index, which the first search to ask makes for all.
func (b *indexer) indexOf(d *Document) *index {
	d.once.Do(func() { d.index = b.newIndex(d) })
	return &d.index
}

func (b *indexer) newIndex(d *Document) index {
	description := strings.TrimSpace(d.Description)
	sentence := firstSentence(description)
	summary := words(d.Title + " " + sentence)
	name := separate(words(d.Name), summary)
	x := index{labels: [][]string{terms(name), terms(words(cmp.Or(d.Title, sentence)))}, effect: effectOf(d, name, summary)}

	clear(b.counts)
	clear(b.detailed)
	for part, found := range [parts][]string{
		inName:        terms(name),
		inSummary:     distinct(terms(slices.Concat(summary, words(strings.Join(d.Tags, " "))))),
		inDescription: terms(words(description[len(sentence):])),
		inSchemas:     distinct(terms(words(strings.Join(d.Fields, " ")))),
	} {
		x.length[part] = float64(len(found))
		b.add(part, found...)
	}
	x.length[inSchemas] += float64(b.addDetails(d.Details))
	b.addForms(inName, name)
	b.addForms(inSummary, summary)
	for _, keyword := range d.Keywords.List() { // They add no length, and so cost the name nothing.
		written := words(keyword)
		x.labels = append(x.labels, terms(written))
		b.add(inName, terms(written)...)
		b.addForms(inName, written)
	}
	hasVerb := slices.ContainsFunc(slices.Concat(x.labels[:2]...), func(term string) bool { return effectOfVerb(term) != anyEffect })
	if verb := x.effect.verb(); verb != "" && !hasVerb {
		b.note(inName, stem(verb))
	}

	x.entries = make([]entry, 0, len(b.counts))
	for hash, in := range b.counts {
		x.entries = append(x.entries, entry{hash, in})
	}
	slices.SortFunc(x.entries, func(a, b entry) int { return cmp.Compare(a.hash, b.hash) })
	return x
}

// addDetails adds, once each, the terms of the first sentence of each detail, and returns how many those are.
func (b *indexer) addDetails(details iter.Seq[string]) int {
	if details == nil {
		return 0
	}
	stop := vocabulary().stop
	for detail := range details {
		for word := range wordsIn(firstSentence(strings.TrimSpace(detail))) {
			if stop[word] {
				continue
			}
			if term := stem(word); !b.detailed[term] {
				b.detailed[term] = true
				b.add(inSchemas, term)
			}
			if len(b.detailed) == maxDetails {
				return maxDetails
			}
		}
	}
	return len(b.detailed)
}

func firstSentence(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	return sentence
}

// distinct sorts terms, and leaves each once.
func distinct(terms []string) []string {
	slices.Sort(terms)
	return slices.Compact(terms)
}

// separate splits each word of a name that is wholly made of known ones, as
// "getuserlimit" is if the description says "Get a user's limit".
func separate(name, known []string) (separated []string) {
	for _, word := range name {
		var pieces []string
		rest := word
		for rest != "" {
			longest := ""
			for _, k := range known {
				if len(k) > max(len(longest), 2) && strings.HasPrefix(rest, k) {
					longest = k
				}
			}
			if longest == "" {
				pieces = []string{word}
				break
			}
			pieces, rest = append(pieces, longest), rest[len(longest):]
		}
		separated = append(separated, pieces...)
	}
	return separated
}

// An indexer makes one index after another, in the same memory.
type indexer struct {
	// counts are the entries of the index that is being made, by hash.
	counts map[uint32][parts]uint8
	// detailed holds the terms that its details have given.
	detailed map[string]bool
	// term is the one that is being hashed.
	term []byte
}

func newIndexer() *indexer {
	return &indexer{counts: map[uint32][parts]uint8{}, detailed: map[string]bool{}}
}

// hash is [hashOf] the term that the pieces make.
func (b *indexer) hash(pieces ...string) uint32 {
	b.term = b.term[:0]
	for _, piece := range pieces {
		b.term = append(b.term, piece...)
	}
	return crc32.ChecksumIEEE(b.term)
}

func (b *indexer) add(part int, terms ...string) {
	for _, term := range terms {
		hash := b.hash(term)
		if counts := b.counts[hash]; counts[part] < math.MaxUint8 {
			counts[part]++
			b.counts[hash] = counts
		}
	}
}

// note adds the term that the pieces make to a part that does not have it.
func (b *indexer) note(part int, pieces ...string) {
	hash := b.hash(pieces...)
	counts := b.counts[hash]
	counts[part] = max(1, counts[part])
	b.counts[hash] = counts
}

// addForms adds the other ways in which a query may write the words of a part: in
// the plural, with neighbours run together, and by their initials.
func (b *indexer) addForms(part int, words []string) {
	for i, word := range words {
		if isPlural(word) {
			b.note(part, plural, word)
		}
		if i > 0 && part == inName {
			b.note(part, stem(words[i-1]+word))
		}
	}
	const mostInitials = 4
	stems := terms(words)
	for i, term := range stems {
		if i > 0 {
			b.note(part, stems[i-1], term)
		}
		letters := term[:1]
		for j := i - 1; j >= 0 && j > i-mostInitials; j-- {
			letters = stems[j][:1] + letters
			b.note(inSummary, initials, letters)
		}
	}
}
