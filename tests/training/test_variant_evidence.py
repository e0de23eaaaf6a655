from sentuit_training.recipes.variants.evidence import choose_words, common_words, count_ratios


def test_names_are_told_from_words_by_their_capitals():
    texts = [
        *["Ayer vi a Maduro en Lima con un costarricense de costa rica"] * 4,
        "un plátano maduro",
        *["@amiga Diay, qué pasó. Diay sí"] * 4,
        "pues diay",
        "TODO EL DÍA CON UN PLÁTANO",
    ]
    common = common_words(texts, 0.6)
    assert {"platano", "diay", "de"} <= common
    assert not {"maduro", "lima", "costarricense", "rica"} & common


def test_neither_names_flags_nor_topical_words_speak_for_a_country():
    everyday = "hoy es un buen dia".split()
    tweets = {"VE": "chamo caracas 🇻🇪 dictadura", "MX": "wey", "ES": "vale"}
    authors = [(country, [everyday + text.split()]) for country, text in tweets.items()] * 20
    tables = {"MX": dict.fromkeys([*everyday, "wey", "toluca"], 50)}
    words = choose_words(authors, tables, {*everyday, "chamo", "dictadura", "wey", "vale"}, 100)
    assert not {"caracas", "toluca", "🇻🇪"} & set(words)

    news = [[*everyday, "dictadura"]] * 20
    ratios = count_ratios(authors, tables, words, [news, news])
    venezuelan = ratios.word_columns[1:, [country == "VE" for country in ratios.countries]]
    evidence = dict(zip(words, venezuelan.max(axis=1), strict=True))
    assert evidence["chamo"] > 1
    assert evidence["dictadura"] == 0
