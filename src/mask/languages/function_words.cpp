// The words around a name that decide whether a value belongs to it. See `LexiconRow` for the notation. Each
// role lists English, then the other languages in the order of secret_names.cpp. The lists need not be
// complete: the form of the value decides when no word is recognised.
#include <array>

#include "mask/languages/vocabulary.hpp"

namespace tl::mask::languages {
namespace {

constexpr auto kFunctionWordRows = std::to_array<LexiconRow>({
    // The scan reports the English names. They are listed for questions and prompts.
    {kPasswordName,
     "password* passwd pass_phrase* passcode pw pwd seed_phrase recovery_phrase access_code unlock_code"},
    {kSecretName, "api_key* secret token credential* creds pat psk auth_string"},
    {kAmbiguousName, "key keys 키"},
    {kCodeName, "pin totp 2fa mfa code código codice kod код"},
    {kLoginName,
     "login logon logged_in signed_in credential* creds authenticate credencia* sesión entra* acceso acesso "
     "identifiants connecte* credenziali accedi* anmeld* melde einlogg* inlog* logga zaloguj* přihla* "
     "giriş* masuk đăng_nhập"},
    {kAccountNoun,
     "user user_name account e_mail usuario utilizador cuenta conta utilisateur identifiant compte utente "
     "benutzer* nutzer* konto gebruiker* användar* bruger* bruker* käyttäjä* felhasználó* użytkownik* "
     "uživatel* kullanıcı* pengguna akun tài_khoản пользовател* юзер* користувач* логин логін المستخدم "
     "משתמש 用户 用戶 用户名 用戶名 账号 帐号 帳號 ユーザー ユーザー名 사용자 아이디 계정"},
    {kCopula,
     "is was are be it_s that_s reads equals remains becomes es era será sería son é foi são est était sera "
     "c_est sont è sarà este ist war lautet heißt sind wordt luidt är er var blir on oli lesz yra ir to jest "
     "brzmi je zní adalah ialah yaitu là ni ay hai это будет был такой це буде е είναι է არის هي هو است هست "
     "شد ہے היא הוא זה है हैं आहे হল হলো হচ্ছে คือ เป็น 是 为 為 成 就是 就用 係 は が です だ 는 은 이 가 입니다 "
     "이에요 예요 이야 야 이고"},
    {kRoleMarker,
     "as como comme come ca drept als som jako ako kao olarak sebagai làm как як в_качестве ως σαν به_عنوان "
     "בתור को के_रूप_में হিসেবে 作为 作為 当作 當作 当 當 做 作 を 를 을"},
    {kChangeVerb,
     "set change changed reset update updated rotate rotated switch* make made cambi* pon* puse establec* "
     "actuali* mud* alter* troc* troqu* defin* chang* mis mets modifi* impost* schimb* seta* änder* geändert "
     "setz* gesetzt wijzig* gewijzigd verander* zet ändra* byt* sätt ændr* endre* skift* vaihd* zmien* "
     "ustaw* změn* nastav* ganti diganti ubah diubah tukar đổi đặt смени* поменя* измени* установ* постав* "
     "сброси* задай змін* встанов* άλλαξ* غيرت تغيير שיניתי เปลี่ยน ตั้ง"},
    {kTargetMarker,
     "to into a por para pra en par pour in la auf zu naar op till til na ke jadi menjadi thành на в σε إلى "
     "به ל"},
    {kLocative,
     "in on at inside under from via see than en em no na desde dans sur nel nella su în im auf unter aus op "
     "uit i på w we v ve di dalam trong в во на из у через σε στο στη στην في در ב ใน 在 于 於 见"},
    {kPossessive,
     "of for de del para por do da du des pour della dell per pentru für von vom zum zur van voor för av af "
     "til till dla pro untuk của cho для от від до за για του της برای של ของ สำหรับ"},
    {kInstrumental,
     "with using by con com avec cu mit met med z s dengan với bằng с з із με با עם ด้วย 用 使用 通过"},
    {kPostposition, "里 裡 中 上 的 の に 에 에서 의 में का की के"},
    {kConjunction,
     "and but or so because if when y pero mas et mais ma und aber maar och og men ja ale ve ama dan và и "
     "но та і και و और 和 但 然后 と"},
    {kFiller,
     "the a an my our your this that its new now still just currently actually simply probably here default "
     "temporary initial current right use try should would will must can did does have has i you we they he "
     "she nevermind whatever el la mi tu su nueva ahora o minha nova agora le l mon ton "
     "nouveau maintenant il mia nuova ora der die das dein mein neue* jetzt nun het mijn nu nyt most az "
     "teraz moje теперь сейчас мой новый тепер 新 了 现在 现在的 我的 我 已经 已 应该 就 值 的值 的话 の値 "
     "값 nya"},
    {kSecretQualifier,
     "api secret* access private auth license signing encryption master admin wifi acceso acesso accès "
     "accesso privad* privée secrète segredo segret* geheim* zugang* hemlig* tajn* dostęp* titkos gizli "
     "erişim rahasia akses "
     "bí_mật truy_cập секретн* доступ* приватн* апи πρόσβασης السري الوصول גישה סודי アクセス ライセンス "
     "認証"},
    {kMetadataNoun,
     "hash* digest checksum fingerprint id ids uuid identifier name named called length size count limit "
     "format algorithm policy rule rules regex field variable column label file path directory folder "
     "function method class module library package component page form screen validat* logic "
     "handler commit* branch version release revision ticket issue bug fix error status where who why expir* "
     "usage "
     "timeout ttl budget table tabla tabelle таблиц* template manager how_long how_many primary foreign "
     "public cache "
     "idempotency sort partition "
     "nombre nome nom campo champ archivo arquivo fichier función função fonction funzione clase classe rama "
     "branche versão algoritm* algorithme valida* lógica longitud longueur étrangère foránea primari* "
     "primaire públic* pubblica "
     "publique dónde onde erro erreur errore identificador "
     "*feld *datei *funktion klasse *prüfung *länge *richtlinie fehler öffentlich* veld bestand functie wo "
     "plik* pole funkcj* nazwa soubor* dosya* alanı fungsi berkas hàm lỗi "
     "хеш* хэш* имя назв* поле файл* функци* функці* класс* метод* модул* коммит* ветк* верси* алгоритм* "
     "проверк* перевірк* валидац* логик* длин* ошибк* идентификатор* первичн* публичн* открыт* кеш* кэш* где "
     "哈希 散列 雜湊 摘要 指纹 名称 名字 字段 欄位 变量 文件 檔案 函数 函式 方法 类 模块 组件 页面 校验 验证 "
     "驗證 "
     "逻辑 邏輯 算法 策略 规则 长度 格式 类型 数量 提交 分支 版本 修复 错误码 缓存 主键 哪里 哪个 编号 "
     "ハッシュ 名前 フィールド 変数 ファイル 関数 クラス 画面 検証 処理 ロジック アルゴリズム 長さ 形式 数 "
     "コミット "
     "ブランチ バージョン 修正 エラー どこ キャッシュ 主キー 公開 "
     "해시 이름 필드 변수 파일 함수 클래스 검증 로직 알고리즘 길이 커밋 브랜치 버전 암호화 오류 어디 캐시"},
    {kResourceNoun,
     "server host hostname database db cluster bucket project repo repository environment network ssid "
     "device machine model port region servidor serveur datenbank сервер* хост* 服务器 数据库 主机 项目 "
     "サーバー 서버"},
    {kInterrogative, "what which qué welche* какой какую"},
    {kPronoun, "it one them value"},
    {kRequestWord,
     "what please paste provide enter type send give share supply tell need needs needed require* without "
     "let_me_know cuál dime pega envía* necesit* proporcion* introdu* ingres* pásame qual informe envie "
     "precis* cole digite quel quelle besoin veuillez donne* fourni* colle* saisi* serve bisogno inserisci "
     "incolla dammi nevoie wie bitte brauche benötig* gib wat geef nodig vad hvad hva behöver ange mikä anna "
     "tarvitsen kérem add_meg jakie podaj potrzebuj* jaké zadej* potřebuj* nedir lütfen gerek* girin apa "
     "tolong mohon masukkan butuh gì vui_lòng cần nhập какой пришли* введи* укажи* нужен нужн* дай* скажи* "
     "який надішл* потріб* ποιος χρειάζομαι ما أحتاج أدخل لطفا מה क्या कृपया चाहिए อะไร กรุณา ขอ 请 請 什么 "
     "什麼 多少 需要 提供 告诉 ください 教えて 何 必要 주세요 알려 필요 무엇 뭐"},
});

}  // namespace

std::span<const LexiconRow> get_function_word_rows() { return kFunctionWordRows; }

}  // namespace tl::mask::languages
