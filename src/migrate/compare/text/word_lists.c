/* The word lists; language.c says how numbers are written. The lists are model-written. */
#include "migrate/compare/text/language.h"

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): long lists are split over lines */
/* clang-format off */
const struct language LANGUAGES[LANGUAGE_COUNT] = {
    {.name = "English", .phrases = {
        [ROLE_UNIT] = "dollar/dollars/usd €/euro/euros/eur minute/minutes/min hour/hours "
            "day/days week/weeks month/months year/years mg/milligrams g/grams "
            "kg/kilograms ml/millilitres/milliliters km/kilometres/kilometers "
            "mile/miles am pm",
        [ROLE_COMMON] = "the and of to is are you your for with will be this that it we has have "
            "can our was been from on at as by if a in an",
        [ROLE_NEGATION] = "not no never none nothing nobody neither cannot non unable invalid "
            "incorrect unsafe unsuccessful denied declined rejected refused can_t don_t doesn_t "
            "didn_t isn_t aren_t wasn_t weren_t won_t wouldn_t shouldn_t couldn_t hasn_t haven_t "
            "hadn_t mustn_t needn_t",
        [ROLE_IDIOM] = "not_hesitate don_t_hesitate never_hesitate not_worry don_t_worry "
            "not_to_worry no_need_to_worry no_worries or_so "
            " no_problem no_trouble no_later not_later "
            "no_less_than not_less_than no_fewer_than no_longer_than "
            "no_earlier no_sooner not_only not_just or_not if_not not_forget don_t_forget "
            "no_matter no_doubt no_rush why_not "
            "can_t_wait not_sure not_clear isn_t_clear doesn_t_make_sense incredible invaluable "
            "indispensable inevitable impeccable",
        [ROLE_YES] = "yes yeah yep",
        [ROLE_NO] = "no nope",
        [ROLE_CONJUNCTION] = "and or plus as_well_as",
        [ROLE_TITLE] = "mr mrs ms dr prof",
        [ROLE_NUMBER] = "zero one two three four five six seven eight nine ten eleven twelve "
            "thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty=30 "
            "forty=40 fifty=50 sixty=60 seventy=70 eighty=80 ninety=90 hundred=100 thousand=1000 "
            "million=1e6 billion=1e9 dozen=12 single/once=1 twice=2 "
            "first=1 third=3 fourth=4 fifth=5 sixth=6 seventh=7 eighth=8 ninth=9 tenth=10",
    }},
    {.name = "Spanish", .phrases = {
        [ROLE_UNIT] = "dólar/dólares €/euro/euros minuto/minutos hora/horas día/días "
            "semana/semanas mes/meses año/años mg g kg ml km",
        [ROLE_COMMON] = "no todo como pero muy hay son ya te hemos donde desde hasta también cuando sin "
            "el la los las de que y en es su sus para con por del una se al lo usted "
            "está puede un le tu si sí",
        [ROLE_NEGATION] = "no nunca jamás tampoco ningún ninguna ninguno nada nadie denegado "
            "denegada rechazado rechazada",
        [ROLE_IDIOM] = "no_dude no_dudes no_se_preocupe no_te_preocupes no_solo no_sólo "
            "no_obstante no_olvide no_olvides no_más_de no_más_tarde no_hay_problema de_nada "
            "por_ciento",
        [ROLE_YES] = "sí",
        [ROLE_NO] = "no",
        [ROLE_CONJUNCTION] = "y e o u",
        [ROLE_TITLE] = "sr sra srta dr dra señor señora",
        [ROLE_NUMBER] = "cero uno/un/una/ún dos/dós tres/trés cuatro cinco seis/séis siete ocho "
            "nueve diez/dieci once doce trece catorce quince veinte/veinti=20 treinta=30 "
            "cuarenta=40 cincuenta=50 sesenta=60 setenta=70 ochenta=80 noventa=90 "
            "cien/ciento/cientos/cientas=100 quinientos=500 setecientos=700 novecientos=900 "
            "mil=1000 millón/millones=1e6",
    }, .joins_numbers = true},
    {.name = "Portuguese", .phrases = {
        [ROLE_UNIT] = "dólar/dólares €/euro/euros minuto/minutos hora/horas dia/dias "
            "semana/semanas mês/meses ano/anos mg g kg ml km",
        [ROLE_COMMON] = "com mais muito há são já também quando sem foi vai até pelo pela isso "
            "o os as de que e em é do da dos das para com por uma um seu sua você "
            "não ao no na está pode a se",
        [ROLE_NEGATION] = "não nunca jamais nenhum nenhuma nada ninguém negado negada recusado "
            "recusada",
        [ROLE_IDIOM] = "não_hesite não_se_preocupe não_só não_apenas não_se_esqueça de_nada "
            "por_cento",
        [ROLE_YES] = "sim",
        [ROLE_NO] = "não",
        [ROLE_CONJUNCTION] = "e ou",
        [ROLE_TITLE] = "sr sra dr dra senhor senhora",
        [ROLE_NUMBER] = "zero um/uma dois/duas três quatro cinco seis sete oito nove dez onze "
            "doze treze catorze/quatorze quinze dezesseis dezessete dezoito dezenove vinte "
            "trinta=30 quarenta=40 cinquenta=50 sessenta=60 setenta=70 oitenta=80 noventa=90 "
            "cem/cento=100 duzentos=200 trezentos=300 quinhentos=500 mil=1000 milhão/milhões=1e6",
    }},
    {.name = "French", .phrases = {
        [ROLE_UNIT] = "dollar/dollars €/euro/euros minute/minutes heure/heures jour/jours "
            "semaine/semaines mois an/ans/années mg g kg ml km",
        [ROLE_COMMON] = "ne tu te ton ta sont ont mais plus tout cette par aux être "
            "le la les de des du et est vous votre vos pour avec une un dans sur "
            "nous que qui au ce en à sera pas l d il",
        [ROLE_NEGATION] = "pas jamais aucun aucune rien non nullement refusé refusée rejeté "
            "rejetée",
        [ROLE_IDIOM] = "hésitez_pas hésite_pas inquiétez_pas oubliez_pas pas_de_souci "
            "pas_de_problème aucun_souci non_seulement pas_plus_de pas_plus_tard de_rien "
            "pour_cent",
        [ROLE_YES] = "oui",
        [ROLE_NO] = "non",
        [ROLE_CONJUNCTION] = "et ou ainsi_que",
        [ROLE_TITLE] = "m mme mlle dr monsieur madame",
        [ROLE_NUMBER] = "zéro un/une deux trois quatre cinq six sept huit neuf dix onze douze "
            "treize quatorze quinze seize vingt=20 trente=30 quarante=40 cinquante=50 "
            "soixante=60 quatre_vingt/quatre_vingts=80 cent/cents=100 mille=1000 "
            "million/millions=1e6",
    }},
    {.name = "Italian", .phrases = {
        [ROLE_COMMON] = "ha hai anche più questo questa come dei delle entro tutto "
            "il lo la gli le di che e è per con una un del della sono suo sua al nel "
            "alla può non i in ti si",
        [ROLE_NEGATION] = "non mai nessun nessuna nessuno niente nulla rifiutato rifiutata",
        [ROLE_IDIOM] = "non_esiti non_esitare non_esitate non_si_preoccupi non_preoccuparti "
            "non_solo non_oltre non_appena nessun_problema per_cento",
        [ROLE_YES] = "sì",
        [ROLE_NO] = "no",
        [ROLE_CONJUNCTION] = "e ed o",
        [ROLE_TITLE] = "sig dott signor signora",
        [ROLE_NUMBER] = "zero uno/un/una due tre/tré quattro cinque sei sette otto nove dieci "
            "undici dodici tredici quattordici quindici sedici diciassette diciotto diciannove "
            "venti/vent trenta/trent=30 quaranta=40 cinquanta=50 sessanta=60 settanta=70 "
            "ottanta=80 novanta=90 cento=100 mille/mila=1000 milione/milioni=1e6",
    }, .joins_numbers = true},
    {.name = "German", .phrases = {
        [ROLE_UNIT] = "dollar €/euro minute/minuten stunde/stunden tag/tage/tagen woche/wochen "
            "monat/monate/monaten jahr/jahre/jahren mg g kg ml km",
        [ROLE_COMMON] = "der die das und ist sie ihre ihr ihrem ihrer ihres "
            "ihnen ihren für mit von zu den dem ein "
            "eine wir wird auf sich bei im sind werden nicht es in",
        [ROLE_NEGATION] = "nicht nie niemals nichts niemand kein keine keinen keinem keiner "
            "keines weder abgelehnt",
        [ROLE_IDIOM] = "zögern_sie_nicht zögere_nicht nicht_zögern keine_sorge kein_problem "
            "nicht_nur vergessen_sie_nicht nicht_später nicht_mehr_als",
        [ROLE_YES] = "ja",
        [ROLE_NO] = "nein",
        [ROLE_CONJUNCTION] = "und oder sowie",
        [ROLE_TITLE] = "herr herrn frau dr prof",
        [ROLE_NUMBER] = "null eins/ein/eine/einen/einem/einer zwei drei vier fünf sechs/sech "
            "sieben/sieb acht neun zehn elf zwölf zwanzig=20 dreißig/dreissig=30 vierzig=40 "
            "fünfzig=50 sechzig=60 siebzig=70 achtzig=80 neunzig=90 hundert=100 tausend=1000 "
            "million/millionen=1e6",
    }, .capitalises_nouns = true, .joins_numbers = true},
    {.name = "Dutch", .phrases = {
        [ROLE_COMMON] = "de het een en van is u uw je voor met op dat zijn wordt wij we te aan "
            "niet bij naar in",
        [ROLE_NEGATION] = "niet nooit geen niets niemand afgewezen",
        [ROLE_IDIOM] = "aarzel_niet geen_zorgen geen_probleem niet_alleen vergeet_niet",
        [ROLE_YES] = "ja",
        [ROLE_NO] = "nee",
        [ROLE_CONJUNCTION] = "en of",
        [ROLE_TITLE] = "dhr mevr meneer mevrouw dr",
        [ROLE_NUMBER] = "nul één/een twee drie vier vijf zes zeven acht negen tien elf twaalf "
            "dertien veertien twintig=20 dertig=30 veertig=40 vijftig=50 zestig=60 zeventig=70 "
            "tachtig=80 negentig=90 honderd=100 duizend=1000",
    }, .joins_numbers = true},
    {.name = "Polish", .phrases = {
        [ROLE_COMMON] = "i w na z się jest że do to dla oraz przez od po są będzie pan pani nie "
            "o aby",
        [ROLE_NEGATION] = "nie nigdy żaden żadna żadnych nic brak ne není nejste nelze nemáte",
        [ROLE_IDIOM] = "nie_wahaj nie_martw nie_tylko nie_później",
        [ROLE_YES] = "tak ano",
        [ROLE_NO] = "nie ne",
        [ROLE_CONJUNCTION] = "i oraz lub albo",
        [ROLE_TITLE] = "pan pani dr",
        [ROLE_NUMBER] = "zero jeden/jedna/jedno/jednego dwa/dwie/dwóch trzy/trzech "
            "cztery/czterech pięć/pięciu sześć/sześciu siedem/siedmiu osiem/ośmiu "
            "dziewięć/dziewięciu dziesięć/dziesięciu czternaście/czternastu=14 "
            "dwadzieścia/dwudziestu=20 trzydzieści/trzydziestu=30 sto=100 tysiąc=1000",
    }},
    {.name = "Turkish", .phrases = {
        [ROLE_COMMON] = "ve bir bu için ile olarak size lütfen daha içinde sonra olan veya da "
            "ise",
        [ROLE_NEGATION] = "değil değildir değilsiniz yok yoktur asla",
        [ROLE_IDIOM] = "sorun_değil sorun_yok",
        [ROLE_YES] = "evet",
        [ROLE_NO] = "hayır",
        [ROLE_CONJUNCTION] = "ve veya",
        [ROLE_TITLE] = "sayın dr",
        [ROLE_NUMBER] = "sıfır bir iki üç dört beş altı yedi sekiz dokuz on yirmi=20 otuz=30 "
            "kırk=40 elli=50 altmış=60 yetmiş=70 seksen=80 doksan=90 yüz=100 bin=1000",
    }, .negates_afterwards = true},
    {.name = "Indonesian", .phrases = {
        [ROLE_COMMON] = "yang dan di untuk dengan ini anda dari akan ke kami dalam pada adalah "
            "dapat tidak",
        [ROLE_NEGATION] = "tidak bukan belum tak ditolak",
        [ROLE_IDIOM] = "tidak_hanya tidak_masalah",
        [ROLE_YES] = "ya",
        [ROLE_NO] = "tidak bukan",
        [ROLE_CONJUNCTION] = "dan atau serta",
        [ROLE_TITLE] = "bapak ibu pak bu",
        [ROLE_NUMBER] = "nol satu dua tiga empat lima enam tujuh delapan sembilan sepuluh "
            "sebelas dua_belas dua_puluh=20 tiga_puluh=30 ratus/seratus=100 ribu/seribu=1000",
    }},
    {.name = "Russian", .phrases = {
        [ROLE_COMMON] = "и в на с что по для вы ваш ваша вам это к от мы будет не у за вас о "
            "если",
        [ROLE_NEGATION] = "не нет никогда нельзя невозможно ничего отказано",
        [ROLE_IDIOM] = "не_стесняйтесь не_волнуйтесь не_беспокойтесь не_только не_позднее "
            "не_позже не_более не_менее не_забудьте нет_проблем тем_не_менее",
        [ROLE_YES] = "да",
        [ROLE_NO] = "нет",
        [ROLE_CONJUNCTION] = "и или а_также",
        [ROLE_TITLE] = "господин госпожа",
        [ROLE_NUMBER] = "ноль один/одна/одно/одного/одну два/две/двух три/трёх/трех "
            "четыре/четырёх/четырех пять/пяти шесть/шести семь/семи восемь/восьми девять/девяти "
            "десять/десяти одиннадцать/одиннадцати двенадцать/двенадцати тринадцать/тринадцати "
            "четырнадцать/четырнадцати пятнадцать/пятнадцати двадцать/двадцати=20 "
            "тридцать/тридцати=30 сорок/сорока=40 пятьдесят=50 шестьдесят=60 девяносто=90 "
            "сто/ста=100 тысяча/тысячи/тысяч=1000",
    }},
    {.name = "Ukrainian", .phrases = {
        [ROLE_COMMON] = "і та в у на з що для ви ваш ваша вам це до від ми буде не за вас якщо є",
        [ROLE_NEGATION] = "не ні немає ніколи неможливо нічого",
        [ROLE_IDIOM] = "не_соромтеся не_хвилюйтеся не_лише не_пізніше не_більше не_забудьте",
        [ROLE_YES] = "так",
        [ROLE_NO] = "ні",
        [ROLE_CONJUNCTION] = "і й та або чи",
        [ROLE_NUMBER] = "нуль один/одна/одного два/дві/двох три/трьох чотири/чотирьох "
            "п'ять/п'яти шість/шести сім/семи вісім/восьми дев'ять/дев'яти десять/десяти",
    }},
    {.name = "Scandinavian", .phrases = {
        [ROLE_COMMON] = "och og er att det är på för med som av till du din ditt vi har inte en ett i "
            "om",
        [ROLE_NEGATION] = "inte ej aldrig ingen inget inga ikke aldri",
        [ROLE_IDIOM] = "tveka_inte inte_bara inga_problem glöm_inte",
        [ROLE_YES] = "ja",
        [ROLE_NO] = "nej nei",
        [ROLE_CONJUNCTION] = "och eller samt og",
        [ROLE_NUMBER] = "noll en/ett två tre fyra fem sex sju åtta nio tio elva tolv tretton "
            "fjorton femton tjugo=20 trettio=30 hundra=100 tusen=1000",
    }},
    {.name = "Vietnamese", .phrases = {
        [ROLE_COMMON] = "của và là có được cho bạn trong với sẽ này các chúng tôi đã không để",
        [ROLE_NEGATION] = "không chưa chẳng",
        [ROLE_IDIOM] = "không_chỉ không_sao không_quá",
        [ROLE_YES] = "có vâng",
        [ROLE_NO] = "không",
        [ROLE_CONJUNCTION] = "và hoặc",
        [ROLE_NUMBER] = "một=1 hai=2 ba=3 bốn=4 năm=5 sáu=6 bảy=7 tám=8 chín=9 mười=10",
    }},
    {.name = "Thai", .phrases = {
        [ROLE_COMMON] = "า น ร ก อ ง เ",
        [ROLE_NEGATION] = "ไม่ ไม่ใช่ ไม่ได้ ห้าม",
        [ROLE_IDIOM] = "ไม่ต้องกังวล ไม่เป็นไร ไม่เกิน ไม่เพียง สามารถ",
        [ROLE_YES] = "ใช่ ใช่ค่ะ ใช่ครับ ได้ค่ะ ได้ครับ",
        [ROLE_NO] = "ไม่ ไม่ใช่ ไม่ได้ ไม่ค่ะ ไม่ครับ",
        [ROLE_CONJUNCTION] = "และ หรือ",
        [ROLE_NUMBER] = "ศูนย์ หนึ่ง สอง สาม สี่ ห้า หก เจ็ด แปด เก้า สิบ ร้อย=100 พัน=1000",
        [ROLE_COUNTER] = "วัน เดือน ปี สัปดาห์ ชั่วโมง นาที บาท ชิ้น คน ครั้ง คืน",
    }},
    {.name = "Arabic", .phrases = {
        [ROLE_COMMON] = "في من على إلى أن هذا هذه عن مع التي الذي إذا يمكنك خلال تم لا",
        [ROLE_NEGATION] = "لا لم لن ليس ليست لست غير",
        [ROLE_IDIOM] = "لا_تتردد لا_تقلق",
        [ROLE_YES] = "نعم",
        [ROLE_NO] = "لا كلا",
        [ROLE_CONJUNCTION] = "و أو",
        [ROLE_NUMBER] = "صفر واحد/واحدة اثنان/اثنين ثلاثة/ثلاث أربعة/أربع خمسة/خمس ستة/ست "
            "سبعة/سبع ثمانية/ثماني تسعة/تسع عشرة/عشر عشرون/عشرين=20 ثلاثون/ثلاثين=30 "
            "مئة/مائة=100 ألف=1000",
    }},
    {.name = "Hindi", .phrases = {
        [ROLE_COMMON] = "है हैं के का की में और से को आप आपका आपके लिए यह पर",
        [ROLE_NEGATION] = "नहीं न मत",
        [ROLE_IDIOM] = "संकोच_न चिंता_न",
        [ROLE_YES] = "हाँ हां",
        [ROLE_NO] = "नहीं",
        [ROLE_CONJUNCTION] = "और या",
        [ROLE_NUMBER] = "शून्य एक दो तीन चार पाँच/पांच छह सात आठ नौ दस बीस=20 तीस=30 सौ=100 "
            "हज़ार/हजार=1000",
    }, .negates_afterwards = true},
    {.name = "Chinese", .phrases = {
        [ROLE_UNIT] = "美元 €/欧元 分钟 小时/个小时 天/个工作日 周/星期/个星期 个月 年 mg/毫克 g/克 "
            "kg/公斤/千克 ml/毫升 km/公里",
        [ROLE_COMMON] = "的 了 是 您 你 我 们 們 在 请 請 这 這 有 将 为 和 可 会 以 已 到 个 不",
        [ROLE_NEGATION] = "不 不是 不行 不可以 不对 不能 没 沒 未 无 無 并非 並非 勿 拒绝 拒絕",
        [ROLE_IDIOM] = "不客气 不用担心 不必担心 不要担心 无需担心 请勿担心 不要犹豫 不仅 不僅 "
            "不但 不过 不過 不少于 不晚于 不迟于 不妨 不久 不同 不断 不错 不便 不好意思 "
            "不胜 不清楚 不明 对不起 對不起 没问题 沒問題 没关系 没错 无论 無論 不论 不管 未来 "
            "未來 十分感谢 十分抱歉 十分重要 万分",
        [ROLE_YES] = "是 是的 对 对的 對 可以 没错",
        [ROLE_NO] = "不 否 不是 不是的 不行 不可以 不对 不能",
        [ROLE_CONJUNCTION] = "和 及 以及 与 與 或 还有",
        [ROLE_TITLE] = "先生 女士 小姐 经理 医生 老师",
        [ROLE_NUMBER] = "零/〇 一 二/两/兩 三 四 五 六 七 八 九 十 百=100 千=1000 万/萬=1e4 "
            "亿/億=1e8",
        [ROLE_COUNTER] = "天 日 个 個 年 月 周 週 件 次 元 块 人 名 位 点 小时 分钟 岁 份 张 项 "
            "条 片 粒 晚 台 本 米 公 克 毫 倍 种 号 楼 度 折",
    }},
    {.name = "Japanese", .phrases = {
        [ROLE_UNIT] = "ドル €/ユーロ 分 時間 日/営業日 週 か月/ヶ月 年 mg g kg ml km",
        [ROLE_COMMON] = "の は を に が で と す ま し て た い か ら り お ご",
        [ROLE_NEGATION] = "ない ません なかった 不可 対象外 無効 かねます",
        [ROLE_IDIOM] = "すみません 申し訳ありません 申し訳ございません 問題ありません "
            "かもしれません なりません いけません 構いません 心配いりません 心配ありません "
            "十分に 十分な",
        [ROLE_YES] = "はい ええ",
        [ROLE_NO] = "いいえ いえ",
        [ROLE_CONJUNCTION] = "と や および 及び または そして",
        [ROLE_TITLE] = "さん 様 氏 先生",
        [ROLE_NUMBER] = "零/〇 一 二/两/兩 三 四 五 六 七 八 九 十 百=100 千=1000 万/萬=1e4 "
            "亿/億=1e8",
        [ROLE_COUNTER] = "日 つ 個 年 月 週 件 回 円 人 名 時 分 歳 枚 点 錠 泊 台 本 営業日 "
            "か月 ヶ月 倍 階",
    }, .negates_afterwards = true},
    {.name = "Korean", .phrases = {
        [ROLE_COMMON] = "이 은 는 을 를 에 의 가 니 다 습 하 요 고 로",
        [ROLE_NEGATION] = "않 없 못 아니 아닙 불가",
        [ROLE_IDIOM] = "걱정하지_않 문제없 뿐만_아니",
        [ROLE_YES] = "네 예",
        [ROLE_NO] = "아니요 아니오",
        [ROLE_CONJUNCTION] = "및 또는 그리고",
        [ROLE_TITLE] = "님 씨",
    }, .negates_afterwards = true},
};
/* clang-format on */
/* NOLINTEND(bugprone-suspicious-missing-comma) */
